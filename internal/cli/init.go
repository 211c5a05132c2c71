package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"sigs.k8s.io/yaml"

	"github.com/daytwo-k8s/daytwo/internal/cli/cmdline"
	"github.com/daytwo-k8s/daytwo/internal/config"
	"github.com/daytwo-k8s/daytwo/internal/report"
)

func newInitCommand() *cobra.Command {
	var schema bool
	cmd := &cobra.Command{
		Use:   "init [DIR]",
		Short: "Find a set-up that works, and write it to a commented daytwo.yaml",
		Long: `Builds the controller and tries the project's manifests and samples, as "daytwo test" does
when it has no settings. It writes what worked to DIR/daytwo.yaml, and never overwrites a file.
If nothing works, it says why, and writes the file with every key as a comment.`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if schema {
				_, err := cmd.OutOrStdout().Write(config.Schema())
				return err
			}
			s := &settings{Settings: cmdline.Settings{Config: config.Defaults(), Flags: cmd.Flags()}}
			s.Dir = cmp.Or(strings.Join(args, ""), ".")
			s.commandDir = s.Dir
			defer s.close()
			return s.writeConfig(cmd.Context(), cmd.OutOrStdout())
		},
	}
	cmd.Flags().BoolVar(&schema, "schema", false, "print the JSON Schema of "+config.FileName+", and write nothing")
	return cmd
}

func (s *settings) writeConfig(ctx context.Context, stdout io.Writer) error {
	if info, err := os.Stat(s.Dir); err != nil || !info.IsDir() {
		return fmt.Errorf("%s: no such folder", s.Dir)
	}
	path := filepath.Join(s.Dir, config.FileName)
	if _, err := os.Lstat(path); err == nil {
		return fmt.Errorf("%s exists, and was not changed", path)
	}
	c, next := config.Defaults(), "Run daytwo test."
	switch err := s.findSetUp(ctx); {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case err != nil:
		cmdline.PrintError(os.Stderr, err)
		next = "Fill in what could not be found: install, samples, command."
	default:
		if err := s.saveMadeSamples(); err != nil {
			return err
		}
		c.Install, c.Samples, c.Build, c.Command = s.relative(s.Install), s.relative(s.Samples), s.Build, s.Command
	}
	if err := createFile(path, config.Commented(c)); err != nil {
		return err
	}
	_, err := fmt.Fprintf(stdout, "Wrote %s. %s\n", report.Printable(path), next)
	return err
}

func (s *settings) findSetUp(ctx context.Context) error {
	search, err := s.planSearch()
	if err != nil {
		return err
	}
	progress := startProgress(os.Stderr)
	defer progress.stop()
	return search.run(ctx, progress)
}

// saveMadeSamples gives a file to each sample that has none.
func (s *settings) saveMadeSamples() error {
	for _, made := range s.madeSamples {
		text, err := yaml.Marshal(made.Object)
		if err != nil {
			return err
		}
		path := filepath.Join(s.Dir, "daytwo-"+strings.ToLower(made.GetKind())+".yaml")
		if err := createFile(path, text); err != nil {
			return err
		}
		s.Samples = append(s.Samples, path)
	}
	return nil
}

func (s *settings) relative(paths []string) (relative []string) {
	for _, path := range paths {
		below, _ := filepath.Rel(s.Dir, path) // the search found it below Dir
		relative = append(relative, filepath.ToSlash(below))
	}
	return relative
}

func createFile(path string, content []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	return errors.Join(err, file.Close())
}
