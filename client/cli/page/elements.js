// Words and elements. Text reaches the document only as text nodes, so none of it is markup.

const find = (selector) => document.querySelector(selector);
const clamp = (value, low, high) => Math.max(low, Math.min(high, value));

// Spells out the characters that would not show, or that reorder the text around them.
function visible(text) {
    return String(text).replace(
        /[\0-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]/g,
        (character) => "\\u" + character.charCodeAt(0).toString(16).padStart(4, "0"));
}

// make("p.quiet", "text", element). Children that are empty or absent are left out.
function make(kind, ...children) {
    const [tag, ...classes] = kind.split(".");
    const element = document.createElement(tag);
    if (classes.length) element.className = classes.join(" ");
    for (const child of children) {
        if (child) element.append(child instanceof Node ? child : visible(child));
    }
    return element;
}

// One of the command's sentences, in which backticks mark code.
function makeSentence(kind, text) {
    return make(kind, ...text.split(/`([^`]+)`/).map((part, i) => (i % 2 ? make("code", part) : part)));
}

function makeButton(kind, action, ...children) {
    const button = make(kind, ...children);
    button.addEventListener("click", action);
    return button;
}

// The terms and values of a description list, for those of the pairs that have a value.
function makeFacts(pairs) {
    return pairs.filter(([, value]) => value).flatMap(
        ([term, value]) => [make("dt", term), make("dd", value)]);
}

function noteLeftOut(section, count, what) {
    if (!count) return;
    section.append(make("p.left-out",
        `${sayCount(count)} more ${what} are left out of this page; -n all includes them.`));
}

// Calls show(count) now, and with a larger count at each press of the button that it returns.
function makeMoreButton(total, first, show) {
    let count = 0;
    const button = makeButton("button.more", () => grow(10 * count));
    function grow(wanted) {
        count = Math.min(wanted, total);
        button.hidden = count === total;
        button.textContent = `Show more (${sayCount(count)} of ${sayCount(total)} shown)`;
        show(count);
    }
    grow(first);
    return button;
}

const countFormat = new Intl.NumberFormat("en-US");
const sayCount = (count) => countFormat.format(count ?? 0);
const sayMany = (count, one, many = one + "s") => `${sayCount(count)} ${count === 1 ? one : many}`;

// These two round as the command does, whose sentences stand beside them.
function sayDuration(us = 0) {
    if (us < 1e3) return `${Math.round(us)} us`;
    if (us < 999.5e3) return `${(us / 1e3).toFixed(us < 99.95e3 ? 1 : 0)} ms`;
    if (us < 59.95e6) return `${(us / 1e6).toFixed(1)} s`;
    const seconds = Math.round(us / 1e6), minutes = Math.floor(seconds / 60);
    const hours = Math.floor(minutes / 60);
    if (hours === 0) return `${minutes} min ${seconds % 60} s`;
    if (hours < 24) return `${hours} h ${minutes % 60} min`;
    return `${Math.floor(hours / 24)} d ${hours % 24} h`;
}

function sayShare(part, whole) {
    const percent = whole > 0 ? 100 * part / whole : 0;
    if (part > 0 && percent < 1) return "under 1%";
    return part < whole && percent > 99 ? "over 99%" : `${percent.toFixed(0)}%`;
}

// A moment since the run's start, with the digits that tell it from one `stepUs` away.
function sayMoment(us, stepUs) {
    const digits = clamp(Math.ceil(6 - Math.log10(stepUs) - 1e-9), 0, 6);
    const units = Math.round(Math.abs(us) / 10 ** (6 - digits));
    const minutes = Math.floor(units / 10 ** digits / 60), sign = us < 0 && units ? "-" : "";
    const seconds = (units / 10 ** digits - 60 * minutes).toFixed(digits);
    if (minutes === 0) return `${sign}${seconds} s`;
    const twoFigures = (text) => (text < 10 ? "0" : "") + text;
    const head = minutes < 60 ? minutes : `${Math.floor(minutes / 60)}:${twoFigures(minutes % 60)}`;
    return `${sign}${head}:${twoFigures(seconds)}`;
}
