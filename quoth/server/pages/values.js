// Dates, amounts and durations as a person writes them, in the browser's language.

const TYPE_NAMES = { date: "date", money: "amount", number: "number", duration: "duration", iban: "IBAN" };
const DURATION_UNITS = [{ Y: "year", M: "month", W: "week", D: "day" }, { H: "hour", M: "minute", S: "second" }];
const ALL_DIGITS = { maximumFractionDigits: 12 };

function dateWords(iso) {
  const [, year, month, day] = iso.match(/^(\d{4})-(\d\d)(?:-(\d\d))?$/) ?? [];
  if (!year || year < "0100") return iso;
  const parts = { year: "numeric", month: "long", day: day && "numeric", timeZone: "UTC", calendar: "gregory" };
  return new Date(Date.UTC(year, month - 1, day ?? 1)).toLocaleDateString(undefined, parts);
}

function moneyWords({ amount, currency }) {
  const style = /^[A-Z]{3}$/.test(currency) ? { style: "currency", currency } : { minimumFractionDigits: 2 };
  return amount.toLocaleString(undefined, { ...style, ...ALL_DIGITS });
}

function durationWords(iso) {
  const words = iso.split("T").flatMap((part, half) => [...part.matchAll(/([\d.]+)([A-Z])/g)].map(([, count, unit]) =>
    Number(count).toLocaleString(undefined, { style: "unit", unit: DURATION_UNITS[half][unit], unitDisplay: "long" })));
  return words.join(" ") || iso;
}

function valueWords(value, type) {
  if (type === "money") return moneyWords(value);
  if (type === "number") return value.toLocaleString(undefined, { useGrouping: false, ...ALL_DIGITS });
  if (type === "date") return dateWords(value);
  if (type === "duration") return durationWords(value);
  return type === "iban" ? value.replace(/(.{4})(?=.)/g, "$1 ") : String(value);
}
