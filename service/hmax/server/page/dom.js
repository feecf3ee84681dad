export const byId = (id) => document.getElementById(id);

/** A new element. Strings among the children become text, never markup. */
export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function styled(target, styles) {
  for (const [name, value] of Object.entries(styles)) target.style.setProperty(name, value);
  return target;
}

/** Makes each button with `data-copy` copy the text of the element that has that id. */
export function enableCopying() {
  for (const button of document.querySelectorAll("[data-copy]")) {
    const source = byId(button.dataset.copy);
    button.onclick = async () => {
      try {
        await navigator.clipboard.writeText(source.textContent);
      } catch {
        return getSelection().selectAllChildren(source); // as over plain HTTP
      }
      button.textContent = "Copied";
      setTimeout(() => (button.textContent = "Copy"), 1500);
    };
  }
}
