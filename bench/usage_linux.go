package main

import (
	"fmt"
	"math"
	"os"
	"regexp"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

// cpuTime returns the seconds that a process has run, in user and kernel mode,
// or NaN. It reads the clock that clock_getcpuclockid(3) names, since /proc
// counts only in hundredths.
func cpuTime(pid int) float64 {
	var used unix.Timespec
	if unix.ClockGettime(int32(^pid<<3|2), &used) != nil {
		return math.NaN()
	}
	return time.Duration(used.Nano()).Seconds()
}

// peakMemory returns the most bytes that a process has had resident, or NaN.
func peakMemory(pid int) float64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid)) // No file gives no match.
	match := regexp.MustCompile(`VmHWM:\s*(\d+) kB`).FindSubmatch(status)
	if match == nil {
		return math.NaN()
	}
	kilobytes, _ := strconv.ParseFloat(string(match[1]), 64) // They are digits.
	return kilobytes * 1024
}
