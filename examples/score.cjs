// Answers one record with an exported graph.
//
//   npm install onnxruntime-node
//   node score.cjs loans.onnx '{"income": 31000, "purpose": "car", "opened": "2024-03-01"}'

const ort = require("onnxruntime-node");

const MILLISECONDS_IN_A_DAY = 86_400_000;

function tensorOf(cell, type) {
  if (type === "string") return new ort.Tensor(type, [String(cell ?? "")], [1, 1]);
  // Where the graph wants a number, text is an ISO date, which goes in as days since 1970.
  const number = typeof cell === "string" ? Date.parse(cell) / MILLISECONDS_IN_A_DAY : cell;
  return new ort.Tensor(type, [Number(number ?? NaN)], [1, 1]);
}

async function main(path, record) {
  const session = await ort.InferenceSession.create(path);
  const inputs = session.inputMetadata.map(({ name, type }) => {
    if (!(name in record)) throw new Error(`The record lacks ${name}. Give null if it is missing.`);
    return [name, tensorOf(record[name], type)];
  });
  const { label, probabilities } = await session.run(Object.fromEntries(inputs));
  console.log(JSON.stringify({ label: String(label.data[0]), probabilities: [...probabilities.data] }));
}

main(process.argv[2], JSON.parse(process.argv[3]));
