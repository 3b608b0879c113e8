// Command library scores evidence and checks a chain in its own process, with no
// server.
package main

import (
	"fmt"
	"log"
	"os"

	"github.com/cwi-mcp/cwi-mcp/needledrop"
	"github.com/cwi-mcp/cwi-mcp/verdict"
)

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: library VERDICT-INPUT.json NEEDLE-DROP-LEDGER.json")
	}
	result, err := verdict.Evaluate(read(os.Args[1]))
	if err != nil {
		log.Fatal(err)
	}
	if result.Score != nil {
		fmt.Println("score:", *result.Score, result.Band)
	} else {
		fmt.Printf("no score: %s %q\n", result.Status, result.Missing)
	}

	// Keep report.Head, and pass it as Anchor.ExpectedHead to show that the chain is unchanged.
	report := needledrop.Verify(read(os.Args[2]), needledrop.Anchor{})
	fmt.Printf("chain: %q\n", report.Messages)
	for _, line := range report.NotProved {
		fmt.Println("not proved:", line)
	}
}

func read(name string) []byte {
	content, err := os.ReadFile(name)
	if err != nil {
		log.Fatal(err)
	}
	return content
}
