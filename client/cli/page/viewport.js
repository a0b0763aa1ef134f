// The stretch of time that the two charts show, and the canvas work that they share.

const MARGIN_LEFT = 150, MARGIN_RIGHT = 16;
const NARROWEST_US = 20;
const TICK_MIN_PIXELS = 90;
const CLOCK_STEPS_S = [15, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600, 43200, 86400];

// The least round duration that is no shorter.
function roundStep(leastUs) {
    const clockS = leastUs > 10e6 && CLOCK_STEPS_S.find((seconds) => seconds * 1e6 >= leastUs);
    if (clockS) return clockS * 1e6;
    const unit = leastUs > 10e6 ? CLOCK_STEPS_S.at(-1) * 1e6 : 1;
    const power = unit * 10 ** Math.floor(Math.log10(Math.max(leastUs / unit, 1)));
    return power * [1, 2, 5, 10].find((factor) => factor * power >= leastUs);
}

class Viewport {
    constructor(firstUs, lastUs, onChange) {
        this.firstUs = this.fromUs = firstUs;
        this.wholeUs = this.spanUs = Math.max(lastUs - firstUs, NARROWEST_US);
        this.width = 0;
        this.onChange = onChange;
    }

    get toUs() { return this.fromUs + this.spanUs; }
    get right() { return Math.max(this.width - MARGIN_RIGHT, MARGIN_LEFT + 1); }
    get usPerPixel() { return this.spanUs / (this.right - MARGIN_LEFT); }
    get stepUs() { return roundStep(TICK_MIN_PIXELS * this.usPerPixel); }

    xOf(us) { return MARGIN_LEFT + (us - this.fromUs) / this.usPerPixel; }
    timeAt(x) { return this.fromUs + (x - MARGIN_LEFT) * this.usPerPixel; }

    show(fromUs, spanUs) {
        this.spanUs = clamp(spanUs, NARROWEST_US, this.wholeUs);
        this.fromUs = clamp(fromUs, this.firstUs, this.firstUs + this.wholeUs - this.spanUs);
        this.onChange();
    }

    pan(us) { this.show(this.fromUs + us, this.spanUs); }

    // `aroundUs` stays where it is on the screen.
    zoom(factor, aroundUs = this.fromUs + this.spanUs / 2) {
        const spanUs = clamp(this.spanUs / factor, NARROWEST_US, this.wholeUs);
        this.show(aroundUs - (aroundUs - this.fromUs) * spanUs / this.spanUs, spanUs);
    }

    ticks() {
        const step = this.stepUs, first = Math.ceil(this.fromUs / step);
        return Array.from({ length: Math.floor(this.toUs / step) - first + 1 }, (_, i) => (first + i) * step);
    }

    drawGrid(pen, colours, height) {
        pen.fillStyle = colours.line;
        for (const us of this.ticks()) pen.fillRect(Math.round(this.xOf(us)), 0, 1, height);
    }
}

// Returns a context for a blank canvas of that size, which counts in CSS pixels and is sharp.
function blankCanvas(canvas, width, height) {
    const scale = devicePixelRatio, size = [Math.round(width * scale), Math.round(height * scale)];
    if (canvas.width !== size[0] || canvas.height !== size[1]) [canvas.width, canvas.height] = size;
    Object.assign(canvas.style, { width: `${width}px`, height: `${height}px` });
    const pen = canvas.getContext("2d");
    pen.setTransform(scale, 0, 0, scale, 0, 0);
    pen.clearRect(0, 0, width, height);
    pen.font = `12px ${getComputedStyle(canvas).fontFamily}`;
    pen.textBaseline = "middle";
    pen.textAlign = "left";
    return pen;
}

// Draws as much of the text as fits.
function drawLabel(pen, text, x, y, room) {
    const whole = visible(text.slice(0, 200));
    const cut = (length) => (length < whole.length ? whole.slice(0, length) + "\u2026" : whole);
    const overflows = (length) => pen.measureText(cut(length)).width > room;
    const length = overflows(whole.length) ? bisect(whole.length, overflows) - 1 : whole.length;
    if (length >= Math.min(3, whole.length)) pen.fillText(cut(length), x, y);
}
