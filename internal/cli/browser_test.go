//go:build linux

package cli

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

var browser = flag.Bool("browser", false, "open the HTML report in Chromium, which must be on the PATH")

func TestHTMLReportInChromium(t *testing.T) {
	if !*browser {
		t.Skip("make browser runs this")
	}
	address := "file://" + filepath.Join(testHostileSample(t).Dir, "out", "report.html")

	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	defer cancel()
	ctx, stop := chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("disable-quic", true), chromedp.WSURLReadTimeout(2*time.Minute))...)
	defer stop()
	ctx, closeTab := chromedp.NewContext(ctx)
	defer closeTab()
	var fetched atomic.Int32
	must(0, chromedp.Listen(ctx, func(event any) {
		request, isRequest := event.(*network.EventRequestWillBeSent)
		if isRequest && request.Request.URL != address && request.Request.URL != "data:," {
			fetched.Add(1)
		}
	}))
	do := func(actions ...chromedp.Action[chromedp.Void]) { must(0, chromedp.Do(ctx, actions...)) }
	want := func(script, want string) {
		t.Helper()
		if got := must(chromedp.Run(ctx, chromedp.Evaluate[string]("String("+script+")"))); got != want {
			t.Errorf("%s: got %q, want %q", script, got, want)
		}
	}
	const shown = `[...document.querySelectorAll(".finding")].filter(f => f.checkVisibility()).map(f => f.dataset.rule)`
	dangling, annotated := `document.getElementById("f-`+danglingID+`")`, `document.getElementById("f-`+annotatedID+`")`

	do(chromedp.EmulateViewport(1200, 900), chromedp.Navigate(address))
	want(shown+".length", "8")
	want(`document.querySelectorAll(".grid .op.no").length > 0 && document.querySelectorAll(".grid .op.yes").length > 0`, "true")

	// With the keyboard alone: search, narrow by severity, and open what is left.
	do(chromedp.SendKeys(chromedp.CSS("#search"), "Service spec.selector"))
	want(shown, "dangling-selector,volatile-selector")
	do(chromedp.KeyEvent(kb.Tab), chromedp.KeyEvent(kb.Tab), chromedp.KeyEvent(kb.ArrowDown))
	want(shown, "dangling-selector")
	want(dangling+`.querySelector(".links").checkVisibility()`, "false")
	do(chromedp.KeyEvent(kb.Tab), chromedp.KeyEvent(kb.Enter))
	want(dangling+`.querySelector(".links").checkVisibility()`, "true")
	want("[..."+dangling+`.querySelectorAll(".link")]`+
		`.map(l => l.querySelector("b").textContent + " " + l.querySelector(".arrow").textContent)`,
		"Service carts ✕ no match,Service carts-metrics selects")
	want(dangling+`.querySelectorAll(".pod").length`, "3")
	want("[..."+dangling+`.querySelectorAll(".timeline li")]`+
		`.some(l => /cache-operatorpatch Service carts: .*spec.selector/.test(l.textContent))`, "true")

	do(chromedp.Navigate("about:blank"), chromedp.Navigate(address+"#f-"+annotatedID))
	want(annotated+".open", "true")
	want(annotated+`.querySelector("del").textContent.includes("example.com/probe")`, "true")
	want(fmt.Sprintf(`%s.querySelector(".sides").textContent.includes(%q)`, annotated, markup), "true")
	want(`document.querySelectorAll("img, #planted").length + " " + document.title`, "0 daytwo report")

	// An id stays in its own row, however the row's text wraps.
	const idsAreInTheirRows = `[...document.querySelectorAll(".finding > summary")].every(row =>
		row.querySelector(".id").getBoundingClientRect().bottom <= row.getBoundingClientRect().bottom)`
	for _, width := range []int64{760, 700, 360} {
		do(chromedp.EmulateViewport(width, 700))
		want(idsAreInTheirRows, "true")
	}
	want(`document.querySelectorAll(".finding").forEach(f => f.open = true) ?? document.documentElement.scrollWidth <= innerWidth`, "true")

	const background = `getComputedStyle(document.body).backgroundColor`
	must(chromedp.Call(ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: "dark"}},
	}))
	want(background, "rgb(16, 19, 24)")
	do(chromedp.Click(chromedp.CSS("#theme")))
	want(background, "rgb(246, 247, 249)")

	if n := fetched.Load(); n > 0 {
		t.Errorf("the page asked for %d other things", n)
	}
}
