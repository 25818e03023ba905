// @ts-check
// Zoom and search for the flame graph that svg.c writes. The build embeds this file, without its
// comments. Names are only ever read and written as textContent.
'use strict';

/**
 * @typedef {object} Frame
 * @property {Element} group
 * @property {Element} rect
 * @property {Element} label
 * @property {string} title  such as "main (4,106 us, 0.10%)"
 * @property {string} name
 * @property {string} brief  the name without arguments and outer scopes
 * @property {string} firstLabel
 * @property {number} start
 * @property {number} weight
 * @property {number} y
 * @property {number} index  callers come before their callees
 * @property {number} end    the index after its last callee
 */

/** @param {string} id */
const byId = (id) => /** @type {Element} */ (document.getElementById(id));

/**
 * @param {Element} element
 * @param {string} name
 */
const numberAt = (element, name) => Number(element.getAttribute(name));

/**
 * @param {Element} group
 * @param {number} index
 * @returns {Frame}
 */
function readFrame(group, index) {
    const [tooltip, rect, label] = group.children;
    const title = tooltip.textContent ?? '';
    const name = /^(.*) \(\d/s.exec(title)?.[1] ?? title;
    return {
        group,
        rect,
        label,
        title,
        name,
        brief: group.getAttribute('data-brief') ?? name,
        firstLabel: label.textContent ?? '',
        start: numberAt(group, 'data-start'),
        weight: numberAt(group, 'data-weight'),
        y: numberAt(rect, 'y'),
        index,
        end: Infinity,
    };
}

function readFrames() {
    const all = Array.from(byId('frames').children, readFrame);
    /** @type {Frame[]} */
    const callers = [];
    for (const frame of all) {
        while (callers.length > 0 && callers[callers.length - 1].y <= frame.y)
            /** @type {Frame} */ (callers.pop()).end = frame.index;
        callers.push(frame);
    }
    return all;
}

const boxes = readFrames();
const boxOfGroup = new Map(boxes.map((frame) => [frame.group, frame]));
const root = boxes[0];
const left = numberAt(root.rect, 'x');
const fullWidth = numberAt(root.rect, 'width');
const inset = numberAt(byId('frames'), 'data-inset');
const cellWidth = numberAt(byId('frames'), 'data-cell');

let zoomed = root;
let term = '';
let ignoresCase = false;
let isSearched = byId('matched').textContent !== '';

/**
 * As much of the name as fits. Scripts from Hangul onwards are taken to be twice as wide.
 * @param {string} name
 * @param {number} width
 */
function fit(name, width) {
    let room = Math.floor((width - inset) / cellWidth);
    let head = '';
    for (const character of name) {
        room -= character < '\u1100' ? 1 : 2;
        if (room < 0)
            return head && head + '..';
        if (room >= 2)
            head += character;
    }
    return name;
}

/**
 * @param {Frame} frame
 * @param {number} x
 * @param {number} width
 */
function place(frame, x, width) {
    frame.rect.setAttribute('x', x.toFixed(3));
    frame.rect.setAttribute('width', width.toFixed(3));
    frame.label.setAttribute('x', (x + inset).toFixed(1));
    if (zoomed === root)
        frame.label.textContent = frame.firstLabel;
    else if (fit(frame.name, width) === frame.name)
        frame.label.textContent = frame.name;
    else
        frame.label.textContent = fit(frame.brief, width);
}

/**
 * @param {Frame} frame
 * @param {Frame} outer
 */
const isWithin = (frame, outer) => frame.index >= outer.index && frame.index < outer.end;

/** @param {Frame} target */
function zoom(target) {
    const scale = fullWidth / target.weight;
    zoomed = target;
    for (const frame of boxes) {
        const isAbove = isWithin(target, frame);
        const isShown = isAbove || isWithin(frame, target);
        frame.group.classList.toggle('hide', !isShown);
        frame.group.classList.toggle('parent', isAbove && frame !== target);
        if (isAbove)
            place(frame, left, fullWidth);
        else if (isShown)
            place(frame, left + (frame.start - target.start) * scale, frame.weight * scale);
    }
    byId('unzoom').classList.toggle('hide', target === root);
    if (isSearched && term)
        showMatched();
}

/**
 * The percentage of a frame's weight in stacks through a match, each counted once.
 * @param {Frame} outer
 */
function matchedShare(outer) {
    let weight = 0;
    for (let index = 0; index < boxes.length;) {
        const frame = boxes[index];
        const matches = frame.group.classList.contains('match');
        if (matches && isWithin(outer, frame))
            weight = outer.weight;
        else if (matches && isWithin(frame, outer))
            weight += frame.weight;
        index = matches ? frame.end : index + 1;
    }
    return (weight && (100 * weight) / outer.weight).toFixed(1);
}

function showMatched() {
    const ofZoom = zoomed === root ? '' : ` (${matchedShare(zoomed)}% of the zoom)`;
    byId('matched').textContent = isSearched ? `Matched: ${matchedShare(root)}%${ofZoom}` : '';
}

/**
 * A term that is no regular expression, such as "operator(", is looked for as it is.
 * @returns {RegExp}
 */
function compileTerm() {
    const flags = ignoresCase ? 'i' : '';
    try {
        return new RegExp(term, flags);
    } catch {
        return new RegExp(term.replace(/\W/g, '\\$&'), flags);
    }
}

/** @param {boolean} wanted */
function setSearch(wanted) {
    const pattern = compileTerm();
    isSearched = wanted && term !== '';
    for (const frame of boxes.slice(1))
        frame.group.classList.toggle('match', isSearched && pattern.test(frame.name));
    byId('search').textContent = isSearched ? 'Reset Search' : 'Search';
    showMatched();
}

function askForSearch() {
    const answer = prompt('Search for a regular expression:', term);
    if (answer === null)
        return;
    term = answer;
    setSearch(true);
}

function switchCase() {
    ignoresCase = !ignoresCase;
    byId('ignorecase').textContent = `[${ignoresCase ? 'x' : ' '}] Ignore case`;
    if (isSearched && term)
        setSearch(true);
}

/** @param {Event} event */
function frameOf(event) {
    const group = /** @type {Element} */ (event.target).closest('g');
    return group ? boxOfGroup.get(group) : undefined;
}

byId('frames').addEventListener('click', (event) => zoom(frameOf(event) ?? zoomed));
byId('unzoom').addEventListener('click', () => zoom(root));
byId('search').addEventListener('click', () => (isSearched ? setSearch(false) : askForSearch()));
byId('ignorecase').addEventListener('click', switchCase);

document.addEventListener('mouseover', (event) => {
    byId('details').textContent = frameOf(event)?.title ?? '';
});

document.addEventListener('keydown', (event) => {
    const key = (event.ctrlKey || event.metaKey ? 'Ctrl-' : '') + event.key;
    if (key === 'Ctrl-f' || key === '/')
        askForSearch();
    else if (key === 'Ctrl-i')
        switchCase();
    else if (key === 'Escape')
        zoom(root);
    else
        return;
    event.preventDefault();
});
