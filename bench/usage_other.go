//go:build !linux

package main

import "math"

// Another process's use of CPU and memory is read only on Linux.

func cpuTime(int) float64    { return math.NaN() }
func peakMemory(int) float64 { return math.NaN() }
