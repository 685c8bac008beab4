import fc from 'fast-check';
import { expect, test } from 'vitest';
import { printable, quote, shortList } from './printable.ts';

test.each([
  ['技能 🙂', 100, '技能 🙂'],
  ['a\u001b[2J\r\n', 100, 'a\\u{1b}[2J\\u{d}\\u{a}'],
  ['\u202e\u2028\u009b\ud800', 100, '\\u{202e}\\u{2028}\\u{9b}\\u{d800}'],
  ['abcd', 4, 'abcd'],
  ['abcde', 4, 'abc…'],
  ['ab🙂c', 4, 'ab…'],
])('%j in %i characters', (text, length, shown) => {
  expect(printable(text, length)).toBe(shown);
});

test('any text becomes one bounded line that a second pass leaves alone', () => {
  const unit = fc.constantFrom('a', '\n', '\u001b', '🙂', '\ud800', '\udc00', '\u{e0001}');
  fc.assert(
    fc.property(fc.string({ unit }), fc.integer({ min: 1, max: 40 }), (text, length) => {
      const shown = printable(text, length);
      expect(shown.length).toBeLessThanOrEqual(length);
      expect(shown).not.toMatch(/\p{C}/u);
      expect(printable(shown, length)).toBe(shown);
    }),
  );
});

test('quotes and lists are bounded', () => {
  expect(quote('x'.repeat(999))).toBe(`"${'x'.repeat(199)}…"`);
  expect([shortList(['a', 'b'], 2), shortList(['a', 'b', 'c'], 2)]).toEqual(['a, b', 'a, b and 1 more']);
});
