// Asks an endpoint a question. Needs ENDPOINT_URL and HF_TOKEN.
async function call(body) {
  for (let attempt = 0; attempt < 25; attempt++) {
    const reply = await fetch(process.env.ENDPOINT_URL, {
      method: "POST",
      headers: { Authorization: `Bearer ${process.env.HF_TOKEN}`, "Content-Type": "application/json" },
      body: JSON.stringify(body),
    });
    if (reply.ok) return reply.json();
    // 503 is a cold start, and 429 a full queue.
    if (![429, 503].includes(reply.status)) throw new Error(await reply.text());
    const seconds = Number(reply.headers.get("Retry-After")) || Math.min(30, 0.5 * 2 ** attempt);
    await new Promise((resolve) => setTimeout(resolve, 1000 * seconds));
  }
  throw new Error("The endpoint did not come up.");
}

const context = "🌊 The tower was designed by Mara Ellison.";
const { start, end } = await call({ inputs: { question: "Who designed it?", context } });
// Offsets count code points, and a JavaScript string counts UTF-16 units.
console.log(Array.from(context).slice(start, end).join(""));
