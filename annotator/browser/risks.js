// Tells whether using an element looks as if it could pay, post or destroy. A guess from the
// page's words and fields, made to catch accidents: it is no label, and it misses some.
() => {
  const words = (spaced, unspaced) =>
    new RegExp(`(?<![\\p{L}\\p{N}])(?:${spaced})(?![\\p{L}\\p{N}])|${unspaced}`, "iu");
  const DESTROYS = words(
    "delete|destroy|erase|wipe|revoke|terminate|deactivate|unsubscribe|unpublish|" +
      "(?:cancel|close|remove) (?:\\S+ ){0,2}(?:account|order|booking|subscription|membership|plan|card)|" +
      "löschen|kündigen|supprimer|résilier|eliminar|borrar|excluir|elimina|удалить",
    "删除|刪除|注销|削除|退会|삭제",
  );
  const PAYS = words(
    "(?:pay|buy|order|book|donate) now|(?:place|confirm|complete|submit) (?:\\S+ )?(?:order|purchase|payment|booking)",
    "立即支付|立即购买|注文を確定",
  );
  // As a link, each of these mostly leads to a form.
  const COMMITS = words(
    "pay|buy|purchase|donate|transfer|withdraw|subscribe|send|post|publish|confirm|" +
      "bezahlen|kaufen|bestellen|senden|payer|acheter|commander|envoyer|publier|pagar|comprar|enviar|publicar|" +
      "paga|acquista|invia|оплатить|купить|отправить",
    "支付|付款|购买|发送|发布|購入|送信|投稿|결제|구매",
  );
  const CARD_FIELDS = [
    "[autocomplete*=cc-]",
    ...["cardnumber", "card_number", "card-number", "cvv", "cvc", "iban"].map((word) => `[name*=${word} i]`),
    ...["card", "payment"].map((word) => `iframe[title*=${word} i]`),
  ].join(", ");
  const SUBMITS = "button:not([type=button], [type=reset]), input:is([type=submit], [type=image])";
  const HARMLESS = "input:not([type=submit], [type=image], [type=button]), textarea, select, label, summary, [role=tab]";

  return {
    // What Enter in a form's field presses.
    submitterOf: (field) => [...(field.form?.elements ?? [])].find((other) => other.matches(SUBMITS)),
    reasonFor(control, name, sendsForm) {
      if ((sendsForm || control.matches(SUBMITS)) && control.form?.querySelector(CARD_FIELDS)) {
        return "It sends a form with payment details.";
      }
      if (control.matches(HARMLESS) || control.isContentEditable || name.length > 60) return "";
      const navigates = control.matches("a[href]:not([role=button], [href^='#'], [href^='javascript:'])");
      const found = name.match(DESTROYS) ?? name.match(PAYS) ?? (navigates ? null : name.match(COMMITS));
      return found ? `It says “${found[0]}”.` : "";
    },
  };
}
