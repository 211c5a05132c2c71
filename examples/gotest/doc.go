// Package gotest shows the module daytwotest on the Cache example: with Ginkgo and a manager in the test process, and with a whole
// `daytwo test` as subtests. It also has the benchmark against envtest.
package gotest
