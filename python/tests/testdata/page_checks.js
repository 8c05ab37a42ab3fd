// What a reader would object to in a rendered report.html. Each check gives a list of complaints.

const all = (selector, root = document) => [...root.querySelectorAll(selector)];

const channels = (colour) => colour.match(/[\d.]+/g).map(Number);

// WCAG's relative luminance.
function luminance(colour) {
  const [red, green, blue] = channels(colour).map((byte) => {
    const part = byte / 255;
    return part <= 0.04045 ? part / 12.92 : ((part + 0.055) / 1.055) ** 2.4;
  });
  return 0.2126 * red + 0.7152 * green + 0.0722 * blue;
}

function backdrop(element) {
  const box = element.closest(".tensor");
  if (box) return getComputedStyle(box.querySelector("rect")).fill;
  const colour = getComputedStyle(element).backgroundColor;
  return channels(colour)[3] === 0 ? backdrop(element.parentElement) : colour;
}

// Text whose contrast is below WCAG's level AA.
function faintTexts() {
  const hasText = (element) =>
    [...element.childNodes].some((node) => node.nodeType === Node.TEXT_NODE && node.data.trim());
  const isFaint = (element) => {
    const style = getComputedStyle(element);
    const ink = luminance(element instanceof SVGElement ? style.fill : style.color) + 0.05;
    const paper = luminance(backdrop(element)) + 0.05;
    return Math.max(ink / paper, paper / ink) < 4.5;
  };
  return all("body *:not(title)").filter(hasText).filter(isFaint).map((each) => each.textContent);
}

function layoutFaults() {
  const area = (element) => element.getBoundingClientRect();
  const holds = (outer, inner) =>
    outer.left <= inner.left + 1 && inner.right <= outer.right + 1 &&
    outer.top <= inner.top + 1 && inner.bottom <= outer.bottom + 1;
  const meet = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;

  const faults = [];
  const page = document.documentElement;
  if (page.scrollWidth > page.clientWidth) faults.push("the page scrolls sideways");
  for (const picture of all(".finding[open] svg, .timeline")) {
    for (const label of all("text", picture)) {
      const frame = label.closest(".tensor")?.querySelector("rect") ?? picture;
      if (!holds(area(frame), area(label))) faults.push(`${label.textContent} sticks out`);
    }
    const shapes = all("rect, .step", picture).map(area);
    if (shapes.some((a, i) => shapes.slice(i + 1).some((b) => meet(a, b)))) {
      faults.push(`shapes overlap in ${picture.closest(".body").id}`);
    }
  }
  return faults;
}
