// It comes with jest.
import circus from 'jest-circus/runner';

// Jest refuses `import()` from the end of any test to the start of the next, even while concurrent ones still run.
export default function run(globalConfig, config, environment, runtime, ...rest) {
  runtime.leaveTestCode = () => undefined;
  return circus.default(globalConfig, config, environment, runtime, ...rest);
}
