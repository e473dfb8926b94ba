for (const figure of document.querySelectorAll(".flames")) {
  const status = figure.querySelector("output");
  const boxes = [...figure.querySelectorAll("button")].map((element) => ({
    element,
    left: parseFloat(element.style.left),
    width: parseFloat(element.style.width),
  }));

  function zoomTo(chosen) {
    for (const box of boxes) {
      const left = Math.max(box.left, chosen.left);
      const right = Math.min(box.left + box.width, chosen.left + chosen.width);
      box.element.hidden = right - left < 0.001;
      box.element.style.left = `${(100 * (left - chosen.left)) / chosen.width}%`;
      box.element.style.width = `${(100 * (right - left)) / chosen.width}%`;
    }
  }

  for (const box of boxes) {
    box.element.addEventListener("click", () => zoomTo(box));
    for (const event of ["mouseenter", "focus"]) {
      box.element.addEventListener(event, () => (status.textContent = box.element.title));
    }
  }

  figure.querySelector("input").addEventListener("input", (event) => {
    const wanted = event.target.value.toLowerCase();
    const matches = boxes.filter((box) => wanted && box.element.textContent.toLowerCase().includes(wanted));
    for (const box of boxes) box.element.classList.toggle("match", matches.includes(box));
    status.textContent = wanted ? `${matches.length} found` : "";
  });
}
