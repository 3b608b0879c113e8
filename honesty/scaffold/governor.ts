// A cost governor: price a call, check it against a ceiling, and reserve its cost
// before spending it. No dependencies.

// Dollars per million tokens. Take them from your provider's price list.
export type Rates = { inputPerMillion: number; outputPerMillion: number; cacheReadPerMillion?: number };
export type Usage = {
  inputTokens: number;
  outputTokens: number;
  cacheReadTokens?: number;
  cacheWrite5mTokens?: number;
  cacheWrite1hTokens?: number;
};

const round = (dollars: number): number => Math.round(dollars * 1e6) / 1e6;

export function price(table: Record<string, Rates>, model: string, usage: Usage): number {
  if (!Object.hasOwn(table, model)) throw new Error(`no rates for the model ${model}; an unknown model is not free`);
  const { inputPerMillion: input, outputPerMillion: output, cacheReadPerMillion: read = 0.1 * input } = table[model];
  const terms = [
    usage.inputTokens * input,
    usage.outputTokens * output,
    (usage.cacheReadTokens ?? 0) * read,
    (usage.cacheWrite5mTokens ?? 0) * 1.25 * input,
    (usage.cacheWrite1hTokens ?? 0) * 2 * input,
  ];
  if (!terms.every((term) => Number.isFinite(term) && term >= 0)) throw new Error("token counts and rates must be finite and not negative");
  return round(terms.reduce((sum, term) => sum + term) / 1e6);
}

export function checkCeiling(spentUsd: number, nextUsd: number, ceilingUsd: number) {
  const projectedTotalUsd = round(spentUsd + nextUsd);
  return { allowed: projectedTotalUsd <= ceilingUsd, projectedNextCallCostUsd: nextUsd, projectedTotalUsd, ceilingUsd };
}

// A Budget counts calls or dollars in one process. Across processes, make the
// reservation one conditional UPDATE in your database.
export class Budget {
  #left: number;

  constructor(limit: number) {
    this.#left = limit;
  }

  // cost is the most that the call can take; record stores the spending.
  async spend<T>(cost: number, call: () => Promise<T>, record: (result: T) => Promise<void>) {
    // Nothing is awaited between the check and the reservation, so callers that
    // run at once cannot all pass.
    if (!(cost >= 0 && cost <= this.#left)) return { allowed: false };
    this.#left = round(this.#left - cost);
    // If the call throws, the reservation stays: a call that timed out may be billed.
    const result = await call();
    try {
      await record(result);
      return { allowed: true, result };
    } catch (cause) {
      const { name, message } = cause instanceof Error ? cause : new Error(String(cause));
      return { allowed: true, result, commitError: { name, message } }; // It was paid for, so keep it.
    }
  }

  // Give back what you know was not billed.
  release(cost: number): void {
    this.#left = round(this.#left + cost);
  }
}

// An example, with made-up rates. Replace it with your own.
const rates = { example: { inputPerMillion: 3, outputPerMillion: 15 } };
const next = price(rates, "example", { inputTokens: 2000, outputTokens: 500 });
const usage = { inputTokens: 10000, outputTokens: 2000, cacheReadTokens: 5000, cacheWrite1hTokens: 1000 };
const call = async (): Promise<string> => "call ok";
const budget = new Budget(2);
const atOnce = await Promise.all([1, 2, 3].map(() => budget.spend(1, call, async () => {})));
console.log(JSON.stringify({
  preCallCeiling: { allowedExample: checkCeiling(2.5, next, 5), blockedExample: checkCeiling(4.99, next, 5) },
  pricing: {
    sampleCostUsd: price(rates, "example", usage),
    sampleCostUsdWithCacheReadOverride: price({ example: { ...rates.example, cacheReadPerMillion: 0.075 } }, "example", usage),
  },
  reserveConfirm: {
    firstCallResult: atOnce[0],
    thirdCallResult: atOnce[2],
    commitFailsAfterSuccessfulCallResult: await new Budget(2).spend(1, call, async () => {
      throw new Error("the usage store is down");
    }),
  },
}, null, 2));
