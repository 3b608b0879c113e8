package cli

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/cwi-mcp/cwi-mcp/internal/homepath"
)

// Each function here returns an option's setter for one type of value.

func text(target *string) func(string) error {
	return func(value string) error {
		*target = value
		return nil
	}
}

func path(target *string) func(string) error {
	return func(value string) (err error) {
		*target, err = homepath.Expand(value)
		return err
	}
}

func list(target *[]string) func(string) error {
	return func(value string) error {
		*target = strings.Fields(strings.ReplaceAll(value, ",", " "))
		return nil
	}
}

func toggle(target *bool) func(string) error {
	return func(value string) (err error) {
		if *target, err = strconv.ParseBool(value); err != nil {
			return fmt.Errorf("%q is neither true nor false", value)
		}
		return nil
	}
}

func number(target *int, lowest, highest int) func(string) error {
	return func(value string) (err error) {
		if *target, err = strconv.Atoi(value); err != nil || *target < lowest || *target > highest {
			return fmt.Errorf("%q is not a whole number from %d to %d", value, lowest, highest)
		}
		return nil
	}
}

func duration(target *time.Duration) func(string) error {
	return func(value string) (err error) {
		if *target, err = time.ParseDuration(value); err != nil || *target <= 0 {
			return fmt.Errorf("%q is not a length of time above zero; write it with a unit, like 30s or 5m", value)
		}
		return nil
	}
}
