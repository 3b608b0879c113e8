// decode returns the text of a JSON file in UTF-8, UTF-16 or UTF-32, with or without a
// byte-order mark. It replaces nothing: a replaced byte would look like tampering.

import { Failure } from './mcp.js';

export function decode(bytes) {
  const encoding = encodingOf(bytes);
  try {
    return encoding.startsWith('UTF-32') ? decode32(bytes, encoding.endsWith('LE')) : new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch {
    throw new Failure('NOT READ', `The file is not valid ${encoding}, so it was not sent. Save it as UTF-8 and try again.`);
  }
}

// JSON starts with an ASCII character, so with no mark the zero bytes tell.
function encodingOf([a, b, c, d]) {
  if (a === 0 && b === 0) return 'UTF-32BE';
  if (a === 0 || a === 0xfe && b === 0xff) return 'UTF-16BE';
  if (b === 0 || a === 0xff && b === 0xfe) return c === 0 && d === 0 ? 'UTF-32LE' : 'UTF-16LE';
  return 'UTF-8';
}

function decode32(bytes, littleEndian) {
  const view = new DataView(bytes.buffer);
  let text = '';
  for (let at = 0; at < bytes.length; at += 4) {
    const point = view.getUint32(at, littleEndian);
    if (point >= 0xd800 && point <= 0xdfff) throw new RangeError('a surrogate');
    text += String.fromCodePoint(point);
  }
  return text.replace(/^\ufeff/, '');
}
