// Answers one record with an exported graph.
//
//   npm install onnxruntime-node
//   node score.cjs loans.onnx '{"income": 31000, "purpose": "car", "opened": "2024-03-01"}'

const ort = require("onnxruntime-node");

const MILLISECONDS_IN_A_DAY = 86_400_000;
const NUMBER = /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i;
const ISO_DATE = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?)(Z|[-+]\d\d:\d\d)?)?$/;

function asString(name, cell) {
  if (Number.isInteger(cell) && !Number.isSafeInteger(cell)) {
    throw new Error(`${name} is too long for a JavaScript number. Write it in quotes.`);
  }
  return String(cell ?? "");
}

// A number as it is, and a date as days since 1970. A time without a zone is UTC, as in impanel.
function asNumber(name, cell) {
  if (typeof cell === "number" || typeof cell === "boolean") return Number(cell);
  const text = String(cell ?? "").trim();
  if (text === "") return NaN;
  if (NUMBER.test(text)) return Number(text);
  const [, day, time = "00:00", zone = "Z"] = ISO_DATE.exec(text) ?? [];
  const moment = Date.parse(`${day}T${time}${zone}`);
  // JavaScript would take 30 February for a day in March.
  if (Number.isNaN(moment) || !new Date(day).toISOString().startsWith(day)) {
    throw new Error(`${name} must be like 1234.5 or 2024-01-31, not ${JSON.stringify(cell)}.`);
  }
  return moment / MILLISECONDS_IN_A_DAY;
}

async function main(path, record) {
  const session = await ort.InferenceSession.create(path);
  const inputs = session.inputMetadata.map(({ name, type }) => {
    if (!(name in record)) throw new Error(`The record lacks ${name}. Give null if it is missing.`);
    const read = type === "string" ? asString : asNumber;
    return [name, new ort.Tensor(type, [read(name, record[name])], [1, 1])];
  });
  // Only a model with a goal of accuracy has the third output.
  const outputs = await session.run(Object.fromEntries(inputs));
  const [label, probabilities, unsure] = session.outputNames.map((name) => outputs[name].data);
  const answer = { label: String(label[0]), probabilities: [...probabilities] };
  console.log(JSON.stringify(unsure ? { ...answer, unsure: Boolean(unsure[0]) } : answer));
}

main(process.argv[2], JSON.parse(process.argv[3])).catch((error) => {
  console.error(error.message);
  process.exitCode = 1;
});
