// Shows the data that page.c put into the document.

// It follows the system's, and the button switches to the other.
function followTheme(onChange) {
    const system = matchMedia("(prefers-color-scheme: dark)"), { dataset } = document.documentElement;
    function choose(dark) {
        dataset.theme = dark ? "dark" : "light";
        find("#theme").textContent = dark ? "Light" : "Dark";
        onChange();
    }
    system.addEventListener("change", () => choose(system.matches));
    find("#theme").addEventListener("click", () => choose(dataset.theme !== "dark"));
    choose(system.matches);
}

function main() {
    const data = JSON.parse(find("#data").textContent), { study } = data;
    let timeline = null;
    followTheme(() => timeline?.invalidate());
    showVerdict(data);
    showFigures(study);
    showFindings(data);
    showSpread(study);
    if (study.spread) showWorkers(data);
    if (data.bars.gap_us.length + study.unfinished.length > 0) timeline = new Timeline(data);
    if (study.annotations.compile_time_us > 0) showFlame([study.annotations]);
    showTables(data, (name) => timeline.lookFor(name));
    showRecord(data);
}

main();
