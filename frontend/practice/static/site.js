document.addEventListener("change", ({ target }) => {
  if (target.matches("[data-saves]")) target.form.requestSubmit();
});

document.addEventListener("click", ({ target }) => {
  const opener = target.closest("[data-opens]");
  if (opener) document.getElementById(opener.dataset.opens).showModal();
});
