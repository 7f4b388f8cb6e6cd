// What test_report.py measures in the page.

function textsIn(root) {
  const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
  const texts = [];
  while (walker.nextNode()) texts.push(walker.currentNode);
  return texts;
}

function boxOf(text, start = 0, end = text.length) {
  const range = new Range();
  range.setStart(text, start);
  range.setEnd(text, end);
  return range.getBoundingClientRect();
}

// The characters of each example, in the order in which they are drawn.
function examplesFromTheLeft() {
  return [...document.querySelectorAll(".tokens")].map((line) =>
    textsIn(line)
      .flatMap((text) => text.data.split("").map((letter, place) => ({ letter, box: boxOf(text, place, place + 1) })))
      .sort((a, b) => a.box.left - b.box.left)
      .map(({ letter }) => letter)
      .join(""),
  );
}

function clippedCells() {
  const sticksOut = (inner, outer) => inner.width && (inner.left < outer.left - 1 || inner.right > outer.right + 1);
  const isClipped = (cell) =>
    sticksOut(cell.getBoundingClientRect(), document.body.getBoundingClientRect()) ||
    textsIn(cell).some((text) => sticksOut(boxOf(text), cell.getBoundingClientRect()));
  return [...document.querySelectorAll("th, td")].filter(isClipped).map((cell) => cell.textContent);
}

function laidOver(colour, below) {
  const [red, green, blue, alpha = 1] = colour.match(/[\d.]+/g).map(Number);
  return [red, green, blue].map((value, channel) => alpha * value + (1 - alpha) * below[channel]);
}

function backgroundOf(element) {
  if (!element) return [255, 255, 255];
  return laidOver(getComputedStyle(element).backgroundColor, backgroundOf(element.parentElement));
}

// Relative luminance and the contrast ratio are those of WCAG 2.
function luminance(colour) {
  const linear = (value) => (value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4);
  const [red, green, blue] = colour.map((value) => linear(value / 255));
  return 0.2126 * red + 0.7152 * green + 0.0722 * blue;
}

function contrastOf(element) {
  const background = backgroundOf(element);
  const ink = laidOver(getComputedStyle(element).color, background);
  const both = [luminance(ink) + 0.05, luminance(background) + 0.05];
  return Math.max(...both) / Math.min(...both);
}

function leastContrast() {
  const texts = textsIn(document.querySelector("main")).filter((text) => text.data.trim());
  return Math.min(...texts.map((text) => contrastOf(text.parentElement)));
}

function isDark() {
  return luminance(backgroundOf(document.body)) < 0.5;
}
