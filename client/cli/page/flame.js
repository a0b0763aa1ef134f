// The study's tree of annotations, with each frame as wide as its compile time.

const FRAME_HEIGHT = 24;
const FRAME_MIN_SHARE = 0.002; // narrower ones appear when their parent is zoomed to
const LABEL_MIN_SHARE = 0.025;

// `path` leads from the root to the frame's node.
function makeFrame(path, left, width) {
    const node = path.at(-1), isFunction = node.function !== undefined;
    const name = path.length === 1 ? "all" : node.function ?? node.scope;
    const time = sayDuration(node.compile_time_us);
    const frame = makeButton(isFunction ? "button.function" : "button", () => {
        showFlame(path);
        find("#frames").children[path.length - 1].focus({ preventScroll: true });
    });
    if (width >= LABEL_MIN_SHARE) frame.append(visible(name || "(unnamed)"), " ", make("span.quiet", time));
    frame.title = visible(
        `${name}\n${time}, ${sayShare(node.compile_time_us, path[0].compile_time_us)} of all, ` +
        `in ${sayMany(node.compilations, "compilation")}\nThe longest: ${sayDuration(node.longest_us)}` +
        (node.longest_under ? `, under ${node.longest_under}` : ""));
    Object.assign(frame.style,
        { left: `${100 * left}%`, width: `${100 * width}%`, top: `${(path.length - 1) * FRAME_HEIGHT}px` });
    return frame;
}

// Gives the last of `focus` the whole width.
function showFlame(focus) {
    const frames = focus.slice(0, -1).map((_, i) => makeFrame(focus.slice(0, i + 1), 0, 1));
    frames.forEach((frame) => frame.classList.add("above"));
    let depth = 0;
    function place(path, left, width) {
        frames.push(makeFrame(path, left, width));
        depth = Math.max(depth, path.length);
        for (const child of path.at(-1).children ?? []) {
            const share = child.compile_time_us / focus.at(-1).compile_time_us;
            if (share >= FRAME_MIN_SHARE) place([...path, child], left, Math.min(share, 1));
            left += share;
        }
    }
    place(focus, 0, 1);
    find("#frames").replaceChildren(...frames);
    find("#frames").style.height = `${depth * FRAME_HEIGHT}px`;
    find("#flame").hidden = false;
}
