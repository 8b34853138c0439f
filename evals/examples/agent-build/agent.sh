#!/bin/sh
# Stands in for a coding agent: it copies every NAME=value in its prompt into service.env.
grep -oE '[A-Z_]+=[a-z0-9]+' "$1" >> service.env || true
