// To the theme's search, a dash before a word means "without this word", and two dashes are an error.
// So an option such as --spans-only loses its dashes, before the theme reads the box.
for (const type of ["input", "focus"]) {
  document.addEventListener(type, ({ target }) => {
    if (target.name !== "query") return;
    const option = /(?<=^|\s)--(?=\w)/g;
    if (option.test(target.value)) target.value = target.value.replace(option, "");
  }, { capture: true });
}
