package lite

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/daytwo-k8s/daytwo/internal/cli/cmdline"
	"github.com/daytwo-k8s/daytwo/internal/config"
	"github.com/daytwo-k8s/daytwo/internal/download"
	"github.com/daytwo-k8s/daytwo/internal/finding"
	"github.com/daytwo-k8s/daytwo/internal/report"
	"github.com/daytwo-k8s/daytwo/internal/rule"
	"github.com/daytwo-k8s/daytwo/internal/selector"
	"github.com/daytwo-k8s/daytwo/internal/source"
	"github.com/daytwo-k8s/daytwo/internal/survey"
)

func newCheckCommand() *cobra.Command {
	var flags cmdline.FlagValues
	var cluster clusterFlags
	var auditLog string
	cmd := &cobra.Command{
		Use:   "check [PATH... | -] [flags]",
		Short: "Check manifests, charts, a pull request or a cluster",
		Long: `Finds selectors that match nothing or too much, names and ports that lead nowhere, and
upgrades that will be rejected or lose a volume, and says why. A PATH is a file, a folder,
a kustomization, a Helm chart, or a repository that Flux or Argo CD deploys, and - is
standard input. With --base it checks what has changed since a git revision. With
--cluster and no PATH it reads the cluster; with both, it checks what would happen if
the paths were applied. It never writes to a cluster. Without --download it runs no
other program. Without --download and --cluster it uses no network.

Each flag overrides the matching key of ./daytwo.yaml.

Exit status: 0 checked and clean, 1 findings, 2 could not check.`,
		Example: `  daytwo check deploy/
  daytwo check . --base main --download
  daytwo check ./chart --values prod.yaml --from chart-1.2.0.tgz
  daytwo check --cluster --all-namespaces
  kustomize build overlays/prod | daytwo check - --cluster`,
		RunE: func(cmd *cobra.Command, paths []string) error {
			file, err := config.Find(".", flags.File)
			if err != nil {
				return err
			}
			s := flags.ApplyTo(file, cmd.Flags())
			out, err := cmdline.NewOutput(s, rule.Rule.InCheck)
			if err != nil {
				return err
			}
			options, err := cmdline.Interruptibly(cmd.Context(), func() (survey.Options, error) {
				return surveyOptions(s, paths, &cluster)
			})
			if err != nil {
				return err
			}
			if err := out.CheckFiles(slices.Concat(options.Paths, options.From, s.Check.Values, []string{s.File, auditLog})); err != nil {
				return err
			}
			if auditLog == survey.StdinPath && slices.Contains(slices.Concat(options.Paths, options.From), survey.StdinPath) {
				return errors.New("standard input cannot be both the audit log and the manifests")
			}
			options.Stdin, options.AuditLog = cmd.InOrStdin(), auditLog
			defer options.Loader.Close()
			tuneGarbageCollector(checkGrowth)
			var noPass string
			r, err := cmdline.Interruptibly(cmd.Context(), func() (*report.Report, error) {
				seen, err := survey.Gather(cmd.Context(), options)
				if err != nil {
					return nil, err
				}
				r := cmdline.ReportOf(rule.Inspect(seen.Surveys, out.Acceptances...))
				summarize(r, seen, options.Base)
				r.Summary.Context, noPass = cluster.context, whyNoPass(seen, r)
				return r, nil
			})
			if err != nil {
				return err
			}
			return out.Deliver(cmd.Context(), cmd.OutOrStdout(), r, noPass)
		},
	}
	addCheckFlags(&flags, cmd.Flags())
	cluster.add(cmd.Flags())
	cmd.Flags().StringVar(&auditLog, "audit-log", "",
		"also check the controllers' requests in this audit log `FILE`, or - for standard input")
	flags.AddReportFlags(cmd.Flags())
	return cmd
}

func summarize(r *report.Report, seen *survey.Result, base string) {
	r.OfCheck = true
	for _, s := range seen.Surveys {
		r.Summary.Objects, r.Summary.Selectors = r.Summary.Objects+s.Objects, r.Summary.Selectors+s.Selectors()
	}
	if seen.Units != (survey.Units{}) {
		r.Summary.Units = new(report.Units(seen.Units))
	}
	if base != "" {
		r.Summary.Base = &report.Base{Revision: base, Commit: seen.MergeBase}
	}
}

func addCheckFlags(v *cmdline.FlagValues, flags *pflag.FlagSet) {
	flags.StringVar(&v.File, "config", "", "read this `FILE` instead of ./"+config.FileName)
	flags.StringArrayVar(&v.Check.From, "from", nil, "the earlier version, as a `PATH`, to check the upgrade from it (repeatable)")
	flags.StringVar(&v.Check.Base, "base", "",
		"check what has changed since the merge base with this git `REVISION`, and fail only on that")
	flags.StringArrayVar(&v.Check.Exclude, "exclude", nil, "leave out the units whose path or name matches this `PATTERN` (repeatable)")
	flags.StringArrayVar(&v.Check.ChartDirs, "chart-dir", nil, "take charts from the folders and archives in this `DIR` (repeatable)")
	flags.StringVarP(&v.Check.Namespace, "namespace", "n", "",
		"the namespace for a chart's release, for objects without a namespace, and for reading a cluster")
	flags.StringVar(&v.Check.Release, "release", "", "the `NAME` of a chart's release (default release-name)")
	flags.StringSliceVarP(&v.Check.Values, "values", "f", nil, "a `FILE` of values for a chart (repeatable)")
	flags.StringArrayVar(&v.Check.Set, "set", nil, "values for a chart, as `KEY=VALUE` (repeatable)")
	flags.StringArrayVar(&v.Check.SetString, "set-string", nil, "like --set, for values that must stay strings, as `KEY=VALUE`")
	flags.StringVar(&v.Check.KubeVersion, "kube-version", "", "the Kubernetes `VERSION` that a chart sees")
	flags.StringSliceVar(&v.Check.APIVersions, "api-versions", nil, "additional `APIS` that a chart sees, such as monitoring.coreos.com/v1")
	flags.BoolVar(&v.Download, "download", false, "fetch charts and the remote bases of kustomizations, with your credentials")
	v.AddRenderFlags(flags)
}

func surveyOptions(s *cmdline.Settings, paths []string, cluster *clusterFlags) (survey.Options, error) {
	c := s.Check
	o := survey.Options{
		Paths: paths, From: c.From, Namespace: c.Namespace, Table: tableOf(c),
		Base: c.Base, Exclude: c.Exclude, ChartDirs: c.ChartDirs,
		Release: source.Release{Name: c.Release, KubeVersion: c.KubeVersion, APIVersions: c.APIVersions},
		Loader:  &source.Loader{Download: s.Download, Roots: s.Roots, RenderTime: s.RenderTime, Secrets: cmdline.Redactor},
	}
	if err := chooseEarlierVersion(&o, s, cluster.wanted); err != nil {
		return o, err
	}
	if err := prepareCharts(&o, s); err != nil {
		return o, err
	}
	switch {
	case cluster.wanted:
	case len(paths) == 0 && len(c.Paths) == 0 && o.Base != "":
		o.Paths = []string{"."}
	case len(paths) == 0 && len(c.Paths) == 0:
		return o, errors.New("nothing to check. Give a PATH, - for standard input, or --cluster")
	case len(paths) == 0:
		o.Paths = c.Paths
	}
	if slices.Contains(o.Paths, survey.StdinPath) && slices.Contains(o.From, survey.StdinPath) {
		return o, errors.New("standard input cannot be both the earlier and the new version")
	}
	if problems := validation.IsDNS1123Label(c.Namespace); c.Namespace != "" && problems != nil {
		return o, s.BadValue("namespace", "check.namespace", fmt.Errorf("%q is not the name of a namespace", c.Namespace))
	}
	if err := checkInputs(s, o, len(paths) == 0); err != nil {
		return o, err
	}
	if len(c.Values)+len(c.Set)+len(c.SetString) > 0 {
		var err error
		if o.Values, err = source.ReadValues(c.Values, c.Set, c.SetString); err != nil {
			return o, err
		}
		o.NeedsChart = slices.ContainsFunc([]string{"values", "set", "set-string"}, s.Flags.Changed)
	}
	return o, cluster.apply(&o, s.Flags)
}

// chooseEarlierVersion lets a flag override the keys of daytwo.yaml that name another earlier version.
func chooseEarlierVersion(o *survey.Options, s *cmdline.Settings, readsCluster bool) error {
	var given []string
	for _, flag := range []string{"base", "from", "cluster"} {
		if s.Flags.Changed(flag) && (flag != "cluster" || readsCluster) {
			given = append(given, "--"+flag)
		}
	}
	switch {
	case s.Flags.Changed("base") && o.Base == "":
		return errors.New("--base is empty; is a variable unset?")
	case len(given) > 1:
		return fmt.Errorf("%s and %s both name the earlier version; give only one of them", given[0], given[1])
	case len(given) == 0 && o.Base != "" && len(o.From) > 0:
		return fmt.Errorf("%s: check.base and check.from both name the earlier version; give only one of them", s.File)
	case len(given) == 0:
	case given[0] == "--base":
		o.From = nil
	case given[0] == "--from":
		o.Base = ""
	default:
		o.Base, o.From = "", nil
	}
	return nil
}

func prepareCharts(o *survey.Options, s *cmdline.Settings) error {
	for _, pattern := range o.Exclude {
		if !doublestar.ValidatePattern(pattern) {
			return s.BadValue("exclude", "check.exclude", fmt.Errorf("%q is not a valid pattern", pattern))
		}
	}
	for _, dir := range o.ChartDirs {
		if info, err := os.Stat(dir); err != nil || !info.IsDir() {
			return s.BadValue("chart-dir", "check.chartDirs", fmt.Errorf("%s: no such folder", dir))
		}
	}
	if !s.Download {
		return nil
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return fmt.Errorf("--download needs a folder for its cache: %w", err)
	}
	o.Downloads = &download.Charts{Dir: filepath.Join(cache, "daytwo", "charts")}
	return nil
}

// checkInputs rejects paths in daytwo.yaml, and symbolic links in a repository, that lead out of the project.
func checkInputs(s *cmdline.Settings, o survey.Options, arePathsFromConfig bool) error {
	errs := []error{
		s.CheckInProject("from", "check.from", s.Roots, o.From...),
		s.CheckInProject("chart-dir", "check.chartDirs", s.Roots, o.ChartDirs...),
		s.CheckInProject("values", "check.values", s.Roots, s.Check.Values...),
	}
	if arePathsFromConfig {
		errs = append(errs, s.CheckInProject("", "check.paths", s.Roots, o.Paths...))
	}
	if err := errors.Join(errs...); err != nil {
		return err
	}
	for _, path := range slices.Concat(o.Paths, o.From, o.ChartDirs, s.Check.Values) {
		errs = append(errs, o.Loader.CheckNamed(path))
	}
	if s.File != "" {
		o.Loader.Roots = append(slices.Clip(o.Loader.Roots), s.Project())
	}
	return errors.Join(errs...)
}

func tableOf(c config.Check) selector.Table {
	var table selector.Table
	for _, s := range c.Selectors {
		target := map[string]selector.Target{"pods": selector.Pods, "services": selector.Services}[s.Selects]
		table.Selectors = append(table.Selectors, selector.DeclaredSelector{
			Kind: s.Kind, Field: s.Field, Target: target, AnyNamespace: s.AnyNamespace,
		})
	}
	for _, w := range c.Workloads {
		table.Workloads = append(table.Workloads, selector.DeclaredWorkload(w))
	}
	return table
}

// whyNoPass says why the run does not pass even without findings, or returns "". The rule volatile-selector alone is not
// enough if a selector was not checked, because that rule only reads a selector's keys.
func whyNoPass(result *survey.Result, r *report.Report) string {
	seen := result.Surveys[0]
	hasUncheckedSelector := slices.ContainsFunc(r.NotChecked, func(n finding.NotChecked) bool { return n.Field != "" })
	switch checked := r.Summary.Checked; {
	case len(result.Failures) == 1:
		return "an input could not be checked, so this is not a pass: " + result.Failures[0]
	case len(result.Failures) > 1:
		return fmt.Sprintf("%d inputs could not be checked, so this is not a pass. The report lists them; the first is %s",
			len(result.Failures), result.Failures[0])
	case len(checked) > 1 || len(checked) == 1 && (checked[0] != "volatile-selector" || !hasUncheckedSelector):
		return ""
	case len(checked) == 1:
		return "no selector could be matched against anything, so this is not a pass; the report says why"
	case seen.Cluster != nil && seen.Cluster.Namespaces != nil:
		return fmt.Sprintf("no selector could be checked in the namespace %s, so this is not a pass; see --namespace and --all-namespaces",
			strings.Join(seen.Cluster.Namespaces, " or "))
	default:
		return "no selector, name or update could be checked, so this is not a pass. " +
			"daytwo check does not see what a custom resource would install"
	}
}
