// @ts-check
// What a user does to a flame graph. svg.test appends this to one, and reads the verdict.
'use strict';

/**
 * @param {unknown} actual
 * @param {unknown} expected
 */
function expect(actual, expected) {
    if (JSON.stringify(actual) !== JSON.stringify(expected))
        throw new Error(`${actual} is not ${expected}`);
}

/** @param {Element} element */
const widthOf = (element) => Math.round(element.getBoundingClientRect().width);

/** @param {string} start */
function shownText(start) {
    const texts = [...document.querySelectorAll('svg > text')];
    return texts.find((text) => text.textContent?.startsWith(start) && widthOf(text) > 0);
}

/** @param {string} name */
function rectOf(name) {
    const titles = [...document.querySelectorAll('title')];
    const title = titles.find((each) => each.textContent?.startsWith(`${name} (`));
    return /** @type {Element} */ (title?.nextElementSibling);
}

/** @param {string} name */
const labelOf = (name) => rectOf(name).nextElementSibling?.textContent;

/** @param {string} name */
const isMarked = (name) => getComputedStyle(rectOf(name)).fill === 'rgb(230, 0, 230)';

/**
 * The event goes to whatever is on top at the element's middle, as a mouse's would.
 * @param {Element | undefined} element
 */
function point(element, type = 'click') {
    const box = /** @type {Element} */ (element).getBoundingClientRect();
    const target = document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2);
    target?.dispatchEvent(new MouseEvent(type, {bubbles: true}));
}

/** @param {string} answer */
function searchFor(answer) {
    window.prompt = () => answer;
    if (shownText('Reset Search'))
        point(shownText('Reset Search'));
    point(shownText('Search'));
    return shownText('Matched')?.textContent;
}

const PRICE = 'shop::Till::Price(int)';

/** @type {Record<string, () => void>} */
const scenarios = {
    zoom() {
        const widths = () => ['main', 'rest', 'sell', PRICE].map((name) => widthOf(rectOf(name)));
        const firstLabel = labelOf(PRICE);
        expect(widths(), [1180, 590, 590, 118]);
        expect(shownText('Reset Zoom'), undefined);
        point(rectOf('rest'), 'mouseover');
        expect(shownText('rest')?.textContent, 'rest (50 weight, 50.00%)');

        point(rectOf('sell'));
        expect(widths(), [1180, 0, 1180, 236]);
        expect(labelOf(PRICE), PRICE);
        point(rectOf(PRICE));
        expect(widths(), [1180, 0, 1180, 1180]);
        expect(widthOf(rectOf('price')), 0);

        point(shownText('Reset Zoom'));
        expect(widths(), [1180, 590, 590, 118]);
        expect(labelOf(PRICE), firstLabel);
        expect(shownText('Reset Zoom'), undefined);
    },

    search() {
        const marks = () => ['price', PRICE, 'sell'].map(isMarked);
        expect(searchFor('pr.ce'), 'Matched: 20.0%');
        expect(marks(), [true, false, false]);
        point(shownText('[ ] Ignore case'));
        expect(shownText('Matched')?.textContent, 'Matched: 30.0%');
        expect(marks(), [true, true, false]);
        point(rectOf('sell'));
        expect(shownText('Matched')?.textContent, 'Matched: 30.0% (60.0% of the zoom)');

        point(shownText('Reset Zoom'));
        expect(searchFor('Price('), 'Matched: 10.0%');
        expect(searchFor('weight'), 'Matched: 0.0%');
        point(shownText('Reset Search'));
        expect(marks(), [false, false, false]);
        expect(shownText('Matched'), undefined);
    },

    searched() {
        expect([isMarked('rest'), shownText('Matched')?.textContent], [true, 'Matched: 50.0%']);
        point(shownText('Reset Search'));
        expect(isMarked('rest'), false);
    },

    hostile() {
        const names = [
            '</title><script>document.documentElement.id="attacked"</script>',
            ']]' + '>&amp;--><a::b href="x">(1 us, 2%)',
            'bell\ufffd\ufffd\ufffd',
        ];
        for (const name of names) {
            point(rectOf(name), 'mouseover');
            point(rectOf(name));
            expect(labelOf(name), name);
            point(shownText('Reset Zoom'));
        }
        expect(document.querySelectorAll('script').length, 2);
        expect(document.querySelector('a, parsererror, [onload], #attacked'), null);
    },
};

/** @param {string} name */
function runScenario(name) {
    window.addEventListener('load', () => {
        let verdict = 'passed';
        try {
            scenarios[name]();
        } catch (error) {
            verdict = String(/** @type {Error} */ (error).stack);
        }
        document.documentElement.setAttribute('data-verdict', verdict);
    });
}
