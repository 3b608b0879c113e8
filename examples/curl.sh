#!/bin/sh
# Calls three tools with nothing but curl. Usage: curl.sh [URL]
set -eu
url=${1:-http://127.0.0.1:3000/mcp}

# call TOOL ARGUMENTS prints the reply. No handshake or header is needed.
call() {
  printf '{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"%s","arguments":%s}}' "$1" "$2" |
    curl --silent --show-error --fail-with-body --data-binary @- "$url"
  echo
}

call ledger_state_version '{}'
call ledger_tasks '{"state":"delivered","limit":2}'
call trust_verdict "{\"input\":$(cat "$(dirname "$0")/verdict-input.json")}"
