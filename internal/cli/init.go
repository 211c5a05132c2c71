package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/daytwo-k8s/daytwo/internal/config"
	"github.com/daytwo-k8s/daytwo/internal/report"
)

func newInitCommand() *cobra.Command {
	var schema bool
	cmd := &cobra.Command{
		Use:   "init [DIR]",
		Short: "Write a commented daytwo.yaml with the settings that daytwo test would find by itself",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if schema {
				_, err := cmd.OutOrStdout().Write(config.Schema())
				return err
			}
			return writeConfig(cmd, cmp.Or(strings.Join(args, ""), "."))
		},
	}
	cmd.Flags().BoolVar(&schema, "schema", false, "print the JSON Schema of "+config.FileName+", and write nothing")
	return cmd
}

func writeConfig(cmd *cobra.Command, dir string) error {
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return fmt.Errorf("%s: no such folder", dir)
	}
	c := config.Defaults()
	c.Install = config.FindInstall(dir)
	c.Samples, _ = config.FindSamples(dir)
	c.Build, c.Command = config.FindProgram(dir)

	path := filepath.Join(dir, config.FileName)
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s exists, and was not changed", path)
	} else if err != nil {
		return err
	}
	_, err = file.Write(config.Commented(c))
	if err = errors.Join(err, file.Close()); err != nil {
		return err
	}
	next := "Run daytwo test."
	if missing := missingKeys(c); missing != nil {
		next = "Fill in what could not be found: " + strings.Join(missing, ", ") + "."
	}
	_, err = fmt.Fprintf(cmd.OutOrStdout(), "Wrote %s. %s\n", report.Printable(path), next)
	return err
}

func missingKeys(c config.Config) (keys []string) {
	for i, values := range [][]string{c.Install, c.Samples, c.Command} {
		if values == nil {
			keys = append(keys, []string{"install", "samples", "command"}[i])
		}
	}
	return keys
}
