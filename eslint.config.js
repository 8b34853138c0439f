import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import globals from 'globals';
import typescript from 'typescript-eslint';
import { importRules } from './scripts/import-rules.js';

export default defineConfig(
  { ignores: ['dist', 'target', 'coverage'] },
  js.configs.recommended,
  { languageOptions: { globals: globals.node } },
  {
    files: ['**/*.ts'],
    extends: [typescript.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    plugins: { layout: { rules: { imports: importRules } } },
    rules: { 'layout/imports': 'error', eqeqeq: 'error', 'no-console': 'error' },
  },
  { files: ['test/**'], languageOptions: { globals: globals.jest } },
);
