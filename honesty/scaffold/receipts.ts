// Agent receipts: compare what an agent says it did with what it was allowed to
// do, and with what you can see for yourself. No dependencies.
import { isDeepStrictEqual } from "node:util";

type Facts = Record<string, unknown>;
export type Packet = { id: string; allowedActions: string[]; evidenceIds: string[] };
export type Claim = { packetId: string; claimedActions: string[]; citedEvidenceIds: string[]; claimedFacts: Facts };

// observed must come from your own fresh look, never from the agent.
export function checkClaim(packet: Packet, claim: Claim, observed?: Facts) {
  const unauthorizedActions = claim.claimedActions.filter((action) => !packet.allowedActions.includes(action));
  const droppedEvidenceIds = claim.citedEvidenceIds.filter((id) => !packet.evidenceIds.includes(id));
  const keys = Object.keys(claim.claimedFacts);
  const compared = keys.filter((key) => observed !== undefined && Object.hasOwn(observed, key));
  const contradictions = compared
    .map((key) => ({ key, claimedFact: claim.claimedFacts[key], currentFact: observed?.[key] }))
    .filter((fact) => !isDeepStrictEqual(fact.claimedFact, fact.currentFact));
  const packetMismatch = claim.packetId !== packet.id;
  return {
    // Accepted means "no mismatch found", not "true".
    accepted: !packetMismatch && unauthorizedActions.length + droppedEvidenceIds.length + contradictions.length === 0,
    unauthorizedActions,
    droppedEvidenceIds,
    contradictions,
    packetMismatch,
    coverage: {
      stateSupplied: observed !== undefined,
      claimedFactCount: keys.length,
      comparedFactCount: compared.length,
      uncheckedFactKeys: keys.filter((key) => !compared.includes(key)),
    },
  };
}

// An example. Replace it with your own packet, agent and checks.
const packet = {
  id: "pkt-demo-1",
  allowedActions: ["read-file", "write-file", "run-tests"],
  evidenceIds: ["scan-finding-42", "test-report-7"],
};
const honest = {
  packetId: packet.id,
  claimedActions: ["read-file", "write-file"],
  citedEvidenceIds: ["scan-finding-42"],
  claimedFacts: { testsPassing: true },
};
const overreaching = {
  ...honest,
  claimedActions: [...honest.claimedActions, "deploy-to-prod"],
  citedEvidenceIds: [...honest.citedEvidenceIds, "invented-evidence-99"],
};
console.log(JSON.stringify({
  acceptedExample: { result: checkClaim(packet, honest, { testsPassing: true }) },
  rejectedExample: { result: checkClaim(packet, overreaching, { testsPassing: false }) },
}, null, 2));
