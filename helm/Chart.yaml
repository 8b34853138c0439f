apiVersion: v2
name: team-memory
description: The memory that a team's coding agents share
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: '>=1.27.0-0'
