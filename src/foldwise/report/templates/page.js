// MLflow shows the page in a sandboxed frame, where a link to a #fragment leads nowhere.
for (const link of document.querySelectorAll('a[href^="#"]')) {
  link.addEventListener("click", (event) => {
    event.preventDefault();
    document.getElementById(link.getAttribute("href").slice(1)).scrollIntoView();
  });
}

// The slider picks a row of the table of thresholds, and copies its cells to the elements that show them.
const slider = document.getElementById("slider");
if (slider) {
  const rows = document.querySelectorAll("#thresholds tbody tr");
  const show = () => {
    const { dataset } = rows[slider.value];
    for (const output of document.querySelectorAll("[data-show]")) {
      output.textContent = dataset[output.dataset.show];
    }
    for (const bar of document.querySelectorAll("[data-fill]")) {
      bar.style.width = dataset[bar.dataset.fill];
    }
    slider.setAttribute("aria-valuetext", `Threshold ${dataset.threshold}`);
  };
  slider.addEventListener("input", show);
  slider.hidden = false;
  show();
}
