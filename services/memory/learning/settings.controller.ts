import { Controller } from '@nestjs/common';
import { ProblemError, type CallContext, type Input, type Output } from '#contracts';
import { Handles } from '#platform/bus/handles';
import { Config } from '#platform/config';
import { SavedSettings } from '#platform/saved-settings';

const VARIABLES = [
  ['mode', 'MEMORY_LEARNING'],
  ['sensitivity', 'MEMORY_LEARNING_SENSITIVITY'],
] as const;

export function learningSettings({ settings }: Config, saved: SavedSettings): Output<'changeLearning'> {
  const pending = VARIABLES.flatMap(([name, variable]) => {
    const next = saved.next(variable)?.trim().toLowerCase();
    return next && next !== settings[variable] ? [[name, next] as const] : [];
  });
  return {
    mode: settings.MEMORY_LEARNING,
    sensitivity: settings.MEMORY_LEARNING_SENSITIVITY,
    pending: Object.fromEntries(pending),
    isEditable: VARIABLES.some(([, variable]) => !saved.unavailableReason(variable)),
  };
}

@Controller()
export class LearningSettingsController {
  constructor(
    private readonly config: Config,
    private readonly saved: SavedSettings,
  ) {}

  @Handles('changeLearning')
  change(changes: Input<'changeLearning'>, { caller }: CallContext): Output<'changeLearning'> {
    const changed = VARIABLES.filter(([name]) => changes[name]);
    const unavailableReason =
      changed.map(([, variable]) => this.saved.unavailableReason(variable)).find(Boolean) ??
      (caller.globalRole !== 'admin' &&
        'The learning settings apply to the whole server. Ask an admin of all projects to change them.');
    if (unavailableReason) throw new ProblemError('forbidden', unavailableReason);
    for (const [name, variable] of changed) this.saved.save(variable, changes[name]!);
    return learningSettings(this.config, this.saved);
  }
}
