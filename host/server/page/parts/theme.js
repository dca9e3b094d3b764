// Light or dark. The system decides until the person does.

const ITEM = "theme";

export function restoreTheme() {
  const theme = localStorage.getItem(ITEM);
  if (theme) document.documentElement.dataset.theme = theme;
}

export function switchTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  localStorage.setItem(ITEM, (localStorage.getItem(ITEM) ?? system) === "dark" ? "light" : "dark");
  restoreTheme();
}
