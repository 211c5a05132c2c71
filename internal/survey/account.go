package survey

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/daytwo-k8s/daytwo/internal/source"
)

// This file says what could not be checked, and which of those things keep the run from passing.

// checkNotEmpty fails if the paths of a version hold nothing at all.
func (g *gathering) checkNotEmpty() (err error) {
	for _, v := range g.versions() {
		hasContent := func(u *unit) bool { return u.objects > 0 || !u.isRead || u.hasFailed() || u.remarks.Notes != nil }
		given := map[string]bool{}
		for _, u := range v.units {
			given[u.given] = given[u.given] || hasContent(u)
		}
		for _, path := range v.paths {
			isRepeat := path != StdinPath && slices.ContainsFunc(v.units, func(u *unit) bool {
				return u.isLoose() && u.given != path && isWithin(u.Recipes[0].Path, path)
			})
			// Empty standard input usually means that the command before the pipe failed. An empty file among other
			// files is harmless.
			switch problem := cmp.Or(map[string]string{StdinPath: stdinName}[path], path) + ": holds no Kubernetes object"; {
			case given[path] || isRepeat || v.isBase():
			case path == StdinPath || !slices.ContainsFunc(v.units, hasContent):
				err = errors.Join(err, errors.New(strings.Join(append([]string{problem}, v.notes...), "\n")))
			default:
				v.notes = append(v.notes, problem)
			}
		}
	}
	return err
}

func (g *gathering) account(ctx context.Context, r *Result) {
	notes := slices.Concat(g.shared.NotChecked, g.current.notes)
	var excluded []string
	askers, apis := map[string][]string{}, map[string]string{}
	for _, u := range judged(g.current) {
		if u.isPlainFile() && u.isRead && u.objects == 0 && !u.hasFailed() && u.remarks.Notes == nil {
			continue // a file of values or settings is no unit
		}
		if !u.isUnchanged() && g.Base != "" {
			r.Units.Changed++
		}
		switch {
		case u.isExcluded:
			r.Units.Excluded, excluded = r.Units.Excluded+1, append(excluded, u.info.Title)
		case u.isPending():
			r.Units.Unaffected++
		case u.hasFailed():
			r.Units.Failed, notes = r.Units.Failed+1, append(notes, u.problem())
			if !u.isUnchanged() {
				r.Failures = append(r.Failures, u.problem())
			}
		default:
			r.Units.Rendered++
		}
		if u.isRead && !u.isExcluded && (g.Base == "" || !u.isUnchanged() || u.isPlainFile()) {
			notes = slices.Concat(notes, u.Notes, u.remarks.Notes)
			for _, api := range u.remarks.AbsentAPIs {
				if group, _, _ := strings.Cut(api, "/"); !slices.Contains(askers[group], u.info.Title) {
					askers[group], apis[group] = append(askers[group], u.info.Title), cmp.Or(apis[group], api)
				}
			}
		}
	}
	if excluded != nil {
		notes = append(notes, "--exclude leaves out "+some(excluded))
	}
	for _, group := range slices.Sorted(maps.Keys(askers)) {
		notes = append(notes, fmt.Sprintf("%s asked for the API %s in vain, and may have left objects out; --api-versions adds an API",
			some(askers[group]), apis[group]))
	}
	notes = append(notes, g.accountForEarlier(r)...)
	notes = append(notes, g.accountForUnread(ctx, r)...)
	for _, pattern := range g.Exclude {
		if !g.matched[pattern] {
			notes = append(notes, fmt.Sprintf("--exclude %s matches no unit", pattern))
		}
	}
	r.Surveys[0].NotChecked, r.Surveys[0].Audit = notes, g.shared.Audit
}

// some names the first few of a list.
func some(names []string) string {
	const most = 5
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}

// accountForEarlier lets a change pass that mends or removes what could not be rendered in the earlier version.
func (g *gathering) accountForEarlier(r *Result) (notes []string) {
	if g.earlier != nil && !g.earlier.isBase() {
		notes = g.earlier.notes
	}
	for _, old := range judged(g.earlier) {
		isRemoved := (old.twin == nil || !old.twin.isJudged()) && g.Base != ""
		if isRemoved && (old.objects > 0 || !old.isPlainFile()) {
			r.Units.Changed++
		}
		if !old.hasFailed() || old.isExcluded || old.isUnchanged() || old.twin != nil && old.twin.failure != nil {
			continue
		}
		note := "the earlier version was not compared: " + g.earlier.described(old.problem())
		notes = append(notes, note)
		isUnavailable := errors.Is(old.failure, source.ErrNoChart) || errors.Is(old.failure, source.ErrNeedsDownload)
		if isUnavailable && !isRemoved || old.failure != nil && g.Base == "" {
			r.Failures = append(r.Failures, note)
		}
	}
	return notes
}

// accountForUnread lists the files in kustomizations' folders that no unit reads. With a base, only changed files count.
func (g *gathering) accountForUnread(ctx context.Context, r *Result) (notes []string) {
	v := g.current
	isRead := map[string]bool{}
	hidesFiles := false
	for _, u := range v.units {
		for _, file := range u.files {
			isRead[file] = true
		}
		hidesFiles = hidesFiles || u.failure != nil && !u.isExcluded && v.mayDeploy(u)
	}
	unread := g.Loader.Unread(ctx, v.kustomizations, func(file string) bool {
		return isRead[file] || g.isExcluded(file) || g.Base != "" && !source.IsMainFile(file) && g.isAsInBase(file)
	})
	for _, file := range unread {
		if g.Base != "" && source.IsMainFile(file) && g.isFolderAsInBase(file) {
			continue
		}
		notes = append(notes, file+" lies in the folder of a kustomization that does not use it; pass its path to check it")
		if g.Base != "" && hidesFiles {
			r.Failures = append(r.Failures, file+" has changed, and a unit that could not be rendered may deploy it")
		}
	}
	return notes
}
