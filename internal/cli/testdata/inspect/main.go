// This program runs from an image in the tests. It prints what it finds around it, one fact to a line.
package main

import (
	"fmt"
	"net"
	"os"
	"strings"
	"syscall"
)

func main() {
	for _, question := range os.Args[1:] {
		verb, argument, _ := strings.Cut(question, ":")
		var answer any = "done"
		var err error
		switch verb {
		case "user":
			answer = fmt.Sprint(os.Getuid(), ":", os.Getgid())
		case "folder":
			answer, err = os.Getwd()
		case "env":
			answer = os.Getenv(argument)
		case "read":
			var content []byte
			content, err = os.ReadFile(argument)
			answer = string(content)
		case "write":
			err = os.WriteFile(argument, []byte("written"), 0o600)
		case "link":
			target, name, _ := strings.Cut(argument, ",")
			err = os.Symlink(target, name)
		case "unmount":
			err = syscall.Unmount(argument, syscall.MNT_DETACH)
		case "listen":
			_, err = net.Listen("tcp", argument)
		case "fail":
			os.Exit(3)
		}
		if err != nil {
			answer = "failed"
		}
		fmt.Printf("%s is %v.\n", question, answer)
	}
}
