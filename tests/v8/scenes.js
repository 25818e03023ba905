// usage: node scenes.js SCENE. Each says "ready" and runs until it is killed.
// Tests find lines by their marks, and know which function calls which.
'use strict';
const fs = require('fs');

let sink = 0;

function ready() {
  fs.writeSync(2, 'ready\n');
}

function spin(rounds) {
  let value = sink | 0;
  for (let i = 0; i < rounds; i++) value = (Math.imul(value, 1103515245) + (value >>> 7) + i) | 0; // mark:spin
  return value;
}

function heavy(size) {
  const rounds = size * 30;
  sink = spin(rounds); // mark:heavy
}

const light = (size) => {
  sink = spin(size * 10); // mark:light
};

// Young closures of two functions take each other's addresses.
function makeRed(seed) {
  return function red(size) {
    return underRed(size) + seed;
  };
}

function makeBlue(seed) {
  return function blue(size) {
    return underBlue(size) + seed;
  };
}

function underRed(size) {
  return new Array(size).fill(1).length;
}

function underBlue(size) {
  return JSON.stringify({ size, text: 'x'.repeat(size) }).length;
}

class Churn {
  closures(size) {
    for (let i = 0; i < size / 200; i++) {
      const closure = Math.random() < 0.5 ? makeRed(i) : makeBlue(i);
      sink = closure(100 + (i & 127)) | 0;
    }
  }

  texts(size) {
    const words = Array.from({ length: size / 200 }, (_, i) => `word ${i} of ${size}`);
    sink = words.filter((word) => /(\w+) \d+7 of/.test(word)).sort().length;
  }
}

function steady(spinning) {
  const churn = new Churn();
  const start = Date.now();
  for (let isReady = false; ; ) {
    const size = 2000 + Math.floor(Math.random() * 18000);
    heavy(size * spinning); // mark:steady
    light(size * spinning);
    churn.closures(size);
    churn.texts(size);
    if (!isReady && (isReady = Date.now() - start > 300)) ready();
  }
}

function nap() {
  ready();
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0); // mark:nap
}

function descend(depth) {
  return depth === 0 ? nap() : descend(depth - 1);
}

// The names of a function's captured variables lie before its own, or in a table if they are many.
function capturing(name, count, callee) {
  const names = Array.from({ length: count }, (_, i) => `variable${i}`);
  const body = `let ${names}; callee(); return () => [${names}];`;
  return new Function('callee', `return function ${name}() { ${body} }`)(callee);
}

const holder = {};
holder.inferred = function () {
  [1].forEach(() => descend(2000)); // mark:inferred
};

function größe𝒳() {
  holder.inferred();
}

function sleeper() {
  capturing('few', 3, capturing('justListed', 74, capturing('many', 75, größe𝒳)))();
}

if (process.argv[2] === 'sleeper') sleeper();
else steady(process.argv[2] === 'steady' ? 1 : 0);
