package scenario

import (
	"regexp"
	"strings"
)

var (
	panicLine = regexp.MustCompile(`(?:^|[\s"])panic: |Observed a panic`)
	panicText = regexp.MustCompile(`\bpanic"?[:=] ?"?([^"]+?)(?: \[recovered.*|"|$)`)
	numbers   = regexp.MustCompile(`\b[0-9a-fx]*\d[0-9a-fx]*\b`)

	errorLine    = regexp.MustCompile(`\bERROR\b|level"?[:=] ?"?error|^E\d{4} `)
	networkError = regexp.MustCompile(`dial (tcp|udp)|UnknownHostException|(?i:connection refused|network is unreachable)`)
	// Every controller loses a race now and then, and tries again.
	harmlessError = regexp.MustCompile(`object has been modified|already exists|(?i:leader|\blease)`)
	missingKind   = regexp.MustCompile(`no matches for kind \\?"(\w+)\\?" in (?:version|group) \\?"([\w./-]+)`)
	errorTexts    = []*regexp.Regexp{loggedText("err(?:or)?"), loggedText("msg")}
)

func loggedText(key string) *regexp.Regexp {
	return regexp.MustCompile(`\b` + key + `"?[:=] ?"((?:[^"\\]|\\.)+)"`)
}

// panicSignature is what two reports of one panic have in common.
func panicSignature(line string) string {
	return numbers.ReplaceAllString(panicMessage(line), "")
}

func panicMessage(line string) string {
	if match := panicText.FindStringSubmatch(line); match != nil {
		return "panic: " + strings.TrimSpace(match[1])
	}
	return line
}

func errorSignature(line string) string { return numbers.ReplaceAllString(errorMessage(line), "") }

func isError(line string) bool {
	return errorLine.MatchString(line) && !harmlessError.MatchString(line)
}

// errorMessage picks the error out of a structured log line.
func errorMessage(line string) string {
	for _, pattern := range errorTexts {
		if match := pattern.FindStringSubmatch(line); match != nil && networkError.MatchString(match[1]) == networkError.MatchString(line) {
			return match[1]
		}
	}
	return line
}
