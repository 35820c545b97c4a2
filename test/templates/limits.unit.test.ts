import { expect, it } from '@jest/globals';
import { fromJson, GoTemplates } from '../../src/lib/go-template/index.js';

const render = (text: string, options = {}) => new GoTemplates().render(text, fromJson({ a: { b: 1 } }), options);

it.each([
  ['{{ range until 9999 }}{{ range until 9999 }}{{ end }}{{ end }}', 'steps'],
  ['{{ range 2000 }}{{ repeat 1000 "x" }}{{ end }}', 'larger than the limit'],
  ['{{ repeat 99999999999 "x" }}', 'larger than the limit'],
  ['{{ until 99999999999 }}', 'larger than the limit'],
  ['{{ printf "%999999999d" 1 }}', 'larger than the limit'],
  ['{{ $a := list }}{{ range 60 }}{{ $a = list $a $a }}{{ end }}', 'larger than the limit'],
  ['{{ $a := dict }}{{ set $a "self" $a }}', 'nested deeper'],
  ['{{ define "a" }}{{ template "a" }}{{ end }}{{ template "a" }}', 'too deeply'],
  [`{{ ${'('.repeat(5000)}1 }}`, 'nested deeper'],
  ['{{ env "HOME" }}', 'function "env" not defined'],
  ['\n{{ getHostByName "localhost" }}', 'line 2: function "getHostByName" not defined'],
  ['{{ constructor }}', 'not defined'],
])('refuses %s', (text, message) => expect(() => render(text)).toThrow(message));

it('treats a missing key as its option says, and knows no members of JavaScript', () => {
  expect(render('{{ .x }} {{ .x.y }} {{ .a.constructor }}')).toBe('<no value> <no value> <no value>');
  expect(() => render('{{ .a.x }}', { missingKey: 'error' })).toThrow('map has no entry for key "x"');
});
