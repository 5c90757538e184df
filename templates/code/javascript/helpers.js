/** @typedef {Readonly<Record<string, unknown>>} Row */

// ----------------------------------------------------------------------

/**
 * @param {Float32Array | Float64Array} sums
 * @param {number} first
 * @param {ArrayLike<number>} leaf
 */
function add(sums, first, leaf) {
  for (let k = 0; k < leaf.length; k++) {
    sums[first + k] += leaf[k];
  }
}

/** @param {number[]} scores */
function softmax(scores) {
  const top = Math.max(...scores);
  const powers = scores.map((score) => Math.exp(score - top));
  const total = powers.reduce((sum, power) => sum + power);
  return powers.map((power) => power / total);
}

/**
 * Zero counts as missing, and so does whatever LightGBM takes for zero.
 * @type {(value: number) => any}
 */
function nonzero(value) {
  return Math.abs(value) <= 1.0000000180025095e-35 ? NaN : value;
}

/** @type {(value: number, low: number, high: number) => any} */
function outside(value, low, high) {
  return low <= value && value <= high ? NaN : value;
}

/** @param {number} offset */
function required(offset) {
  if (Number.isNaN(offset)) {
    throw new TypeError("The offset is missing, so the row has no score.");
  }
  return offset;
}

/** @type {(share: number, least: number) => number} */
function logit(share, least) {
  return Math.log(Math.max(share, least) / Math.max(1 - share, least));
}

/**
 * Along straight lines between the knots x0, y0, x1, y1, ...
 * @type {(value: number, knots: number[]) => number}
 */
function interpolate(value, knots) {
  const x = Math.max(value, knots[0]);
  for (let at = 0; at + 2 < knots.length; at += 2) {
    const [x0, y0, x1, y1] = knots.slice(at, at + 4);
    if (x < x1) {
      return ((y1 - y0) / (x1 - x0)) * (x - x0) + y0;
    }
  }
  return knots[knots.length - 1];
}

/**
 * Walks down from a node. A negative way leads to the leaf ~way.
 * @type {(nodes: Float64Array, ways: Int32Array, sets: Uint16Array, x: Float64Array, at: number) => number}
 */
function leaf(nodes, ways, sets, x, at) {
  while (at >= 0) {
    const node = 6 * at;
    const value = x[ways[node]];
    if (Number.isNaN(value)) {
      at = ways[node + 5];
    } else if (ways[node + 1] < 0) {
      at = ways[value <= nodes[node + 2] ? node + 3 : node + 4];
    } else {
      at = ways[(sets[ways[node + 1] + (value >> 4)] >> (value & 15)) & 1 ? node + 3 : node + 4];
    }
  }
  return ~at;
}

/**
 * Each slot's Shapley value, as in TreeSHAP. A leg is all that a leaf's path asks of one slot. A share z of
 * the training rows pass it, and o is 1 if this row does. With f(t) = z (1 - t) + o t, the leg gets
 * value * (o - z) * the integral from 0 to 1 of the product of the other legs' f(t).
 * @param {Float64Array} nodes
 * @param {Int32Array} ways
 * @param {Uint16Array} sets
 * @param {Float64Array} x
 * @param {Float64Array} paths
 * @param {Float64Array} legs
 * @param {Float64Array} points
 */
function shapley(nodes, ways, sets, x, paths, legs, points) {
  const [parts, slots, o, z] = [0, 0, 0, 0].map(() => new Float64Array(x.length));
  for (let at = 0; at < paths.length; at += 3 + paths[at + 1]) {
    const count = paths[at + 1];
    for (let j = 0; j < count; j++) {
      const leg = 3 * paths[at + 3 + j];
      o[j] = leaf(nodes, ways, sets, x, legs[leg]);
      slots[j] = legs[leg + 1];
      z[j] = legs[leg + 2];
    }
    for (let point = 2 * paths[at + 2], end = point + count; point < end; point += 2) {
      const t = points[point];
      let product = paths[at] * points[point + 1];
      for (let j = 0; j < count; j++) {
        product *= z[j] * (1 - t) + o[j] * t;
      }
      for (let j = 0; j < count && product !== 0; j++) {
        parts[slots[j]] += (product * (o[j] - z[j])) / (z[j] * (1 - t) + o[j] * t);
      }
    }
  }
  return parts;
}

/**
 * Adds amounts into totals. A link is an amount's position, a total's position and a factor.
 * @type {(amounts: ArrayLike<number>, links: Float64Array, count: number) => number[]}
 */
function spread(amounts, links, count) {
  const totals = Array(count).fill(0);
  for (let at = 0; at < links.length && links[at + 2] > 0; at += 3) {
    totals[links[at + 1]] += amounts[links[at]] * links[at + 2];
  }
  return totals;
}

/**
 * The positions of the largest pushes above 0. They count in whole grains, so that rounding breaks no tie.
 * @type {(pushes: number[], grain: number, top: number) => number[]}
 */
function largest(pushes, grain, top) {
  const grains = pushes.map((push) => Math.floor(push / grain + 0.5));
  const positive = [...grains.keys()].filter((at) => grains[at] > 0);
  return positive.sort((a, b) => grains[b] - grains[a] || a - b).slice(0, top);
}

/** @param {unknown[]} levels */
function codesOf(levels) {
  return new Map(levels.map((level, position) => [level, position]));
}

/**
 * A category's position. All unseen ones come after the last.
 * @type {(value: unknown, codes: Map<unknown, number>) => number}
 */
function code(value, codes) {
  return value === null || Number.isNaN(value) ? NaN : (codes.get(value) ?? codes.size);
}

/**
 * Days since 1970.
 * @param {string | null} moment
 */
function dayNumber(moment) {
  return moment === null ? NaN : Date.parse(moment.slice(0, 10)) / 86400000;
}

/**
 * Microseconds since midnight.
 * @param {string | null} moment
 */
function timeOfDay(moment) {
  return moment === null ? NaN : 1000 * Date.parse(`1970-01-01${moment.slice(10, 19)}Z`) + Number(moment.slice(20));
}

/**
 * The readers are typed loosely, as a branch may test again what an outer one settled.
 * @typedef {(row: Row, name: string) => any} Reader
 */
/**
 * The value, or null if it is missing.
 * @type {Reader}
 */
function readValue(row, name) {
  if (!Object.prototype.hasOwnProperty.call(row, name)) {
    throw new TypeError(`The row has no "${name}". If the value is missing, give null.`);
  }
  const value = row[name];
  return value === undefined || Number.isNaN(value) ? null : value;
}

/**
 * A missing number is NaN, which fails every comparison.
 * @type {Reader}
 */
function readNumber(row, name) {
  const value = readValue(row, name) ?? NaN;
  if (typeof value === "number" || typeof value === "bigint" || typeof value === "boolean") {
    return Number(value);
  }
  throw new TypeError(`"${name}" must be a number, not ${JSON.stringify(value)}.`);
}

/** @type {Reader} */
function readBoolean(row, name) {
  const value = readValue(row, name);
  if (value === null || typeof value === "boolean") {
    return value;
  }
  if (value === 0 || value === 1) {
    return value === 1;
  }
  throw new TypeError(`"${name}" must be a boolean, not ${String(value)}.`);
}

/** @type {Reader} */
function readText(row, name) {
  const value = readValue(row, name);
  if (value === null || typeof value === "string") {
    return value;
  }
  throw new TypeError(`"${name}" must be text, not ${String(value)}.`);
}

const ISO_8601 = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d)?)(?:\.(\d+))?(Z|[+-]\d\d:\d\d)?)?$/;

/**
 * The moment in UTC, as text that sorts in time. A Date would lose the microseconds.
 * @type {Reader}
 */
function readTimestamp(row, name) {
  const given = readValue(row, name);
  const value = given instanceof Date ? given.toJSON() : given;
  if (value === null) {
    return null;
  }
  const [, day, time = "00:00", fraction = "", zone = "Z"] = ISO_8601.exec(String(value)) ?? [];
  const moment = new Date(`${day}T${time}${zone}`).toJSON();
  if (moment?.length !== 24 || !new Date(`${day}T00:00Z`).toJSON().startsWith(day)) {
    throw new TypeError(`"${name}" must be a Date or ISO 8601 text, not ${String(value)}.`);
  }
  return moment.slice(0, 20) + fraction.padEnd(6, "0").slice(0, 6);
}

/** @type {Reader} */
function readDate(row, name) {
  return readTimestamp(row, name)?.slice(0, 10) ?? null;
}
