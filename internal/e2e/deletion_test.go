//go:build linux

package e2e

var deletionCases []operatorCase
