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
