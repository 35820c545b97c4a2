import type { DoctorReport, Finding } from '../../contract/doctor.js';
import { formatRef } from '../../domain/resource.js';
import { connect } from '../client/client.js';
import { type ExitCode, exitCodeOf } from '../exit.js';
import { count, present } from '../output/format.js';
import { painted } from '../output/table.js';
import { oneLine, print, write } from '../output/terminal.js';
import type { OutputFlags } from './applications.js';

export async function doctor(flags: OutputFlags): Promise<ExitCode> {
  const report = await (await connect(flags)).call('doctor');
  await present(flags.output, report, printReport);
  return exitCodeOf(report.ready);
}

function printReport({ ready, general, applications }: DoctorReport): void {
  printFindings('This installation', general);
  for (const { application, control, findings } of applications) printFindings(`${application} (${control})`, findings);
  const all = [...general, ...applications.flatMap(({ findings }) => findings)];
  const blockers = all.filter(({ severity }) => severity === 'blocker').length;
  const tally = `${count(applications.length, 'application')}, ${count(blockers, 'blocker')}, ${count(all.length - blockers, 'warning')}.`;
  print(
    `${tally} ${ready ? 'Nothing stands in the way of a takeover.' : 'Not ready for a takeover.'}`,
    ready ? 'green' : 'red',
  );
}

function printFindings(title: string, findings: Finding[]): void {
  if (findings.length === 0) return;
  print(oneLine(title), 'bold');
  for (const { severity, topic, resource, message } of findings) {
    const subject = resource && !message.includes(formatRef(resource)) ? `${formatRef(resource)}: ` : '';
    write(`  ${painted(severity)}  ${topic.padEnd(12)}  ${oneLine(subject + message)}\n`);
  }
  print();
}
