// What a person could not read on the page as it is laid out now.
() => {
  const flaws = [];
  const box = (element) => element.getBoundingClientRect();
  const shown = (selector, within = document) =>
    [...within.querySelectorAll(selector)].filter((element) => box(element).height > 0);

  if (document.documentElement.scrollWidth > innerWidth) flaws.push("the page scrolls sideways");
  for (const section of shown("section")) {
    if (section.scrollWidth > section.clientWidth) flaws.push(`${section.id} is cut off`);
  }
  for (const cell of shown("td.text")) {
    if (box(cell).width < 150) flaws.push(`a narrow cell: ${cell.textContent}`);
  }

  for (const axis of shown("svg.axis")) {
    const labels = shown("text", axis);
    if (labels.length < 2) flaws.push("an axis has no scale");
    labels.forEach((label, index) => {
      const next = labels[index + 1] ? box(labels[index + 1]).left : box(axis).right;
      if (box(label).right > next) flaws.push(`no room for the label ${label.textContent}`);
    });
  }

  // An outline in the bar's colour adds to its size, and one in another colour takes from it.
  for (const bar of document.querySelectorAll("rect")) {
    const { fill, stroke } = getComputedStyle(bar);
    const outline = stroke === "none" ? 0 : stroke === fill ? 1 : -1;
    const { width, height } = bar.getBBox();
    if (Math.min(width, height) + outline < 1) flaws.push(`a bar vanishes: ${bar.textContent}`);
  }

  // As WCAG 2 defines it, which asks for 4.5.
  const luminance = (colour) => {
    const linear = (value) => (value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4);
    const [red, green, blue] = colour.match(/[\d.]+/g).map((value) => linear(value / 255));
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05;
  };
  const background = (element) => {
    const colour = getComputedStyle(element).backgroundColor;
    return colour === "rgba(0, 0, 0, 0)" ? background(element.parentElement) : colour;
  };
  const kinds = "running succeeded backup cancelled failed warning lost output-lost".split(" ");
  const samples = kinds.map((kind) =>
    Object.assign(document.createElement("span"), { className: `tag ${kind}`, textContent: kind }),
  );
  document.body.append(...samples);
  for (const text of shown(".tag, .dim, dt, th, .legend, pre")) {
    const ratio = luminance(getComputedStyle(text).color) / luminance(background(text));
    if (!(Math.max(ratio, 1 / ratio) >= 4.5)) flaws.push(`too little contrast: ${text.textContent}`);
  }
  samples.forEach((sample) => sample.remove());
  return flaws;
}
