import { Controller, Get, Header } from '@nestjs/common';
import { Metrics } from '#platform/metrics';
import { openApiDocument } from './openapi.ts';

@Controller()
export class AboutController {
  private document?: object;

  constructor(private readonly metrics: Metrics) {}

  @Get('openapi.json')
  openApi(): object {
    return (this.document ??= openApiDocument());
  }

  @Get('metrics')
  @Header('content-type', 'text/plain; version=0.0.4')
  prometheus(): Promise<string> {
    return this.metrics.registry.metrics();
  }
}
