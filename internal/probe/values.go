package probe

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	utiljson "k8s.io/apimachinery/pkg/util/json"
)

// chooser makes up values for the fields that a schema describes in full.
type chooser struct {
	// random is nil for the plainest values.
	random *rand.Rand
}

func (c chooser) upTo(n int) int {
	if c.random == nil {
		return 0
	}
	return c.random.IntN(n)
}

func decoded(raw *apiextensionsv1.JSON) (value any) {
	if raw != nil {
		_ = utiljson.Unmarshal(raw.Raw, &value) // the API server has accepted it
	}
	return value
}

// choices lists values that differ from current. The values most likely to be valid and to have an effect come first.
func (c chooser) choices(at path, current any) []any {
	schema := at[len(at)-1].schema
	if current == nil {
		current = decoded(schema.Default)
	}
	var all []any
	switch list, _ := current.([]any); {
	case len(schema.Enum) > 0:
		first := c.upTo(len(schema.Enum))
		for _, raw := range slices.Concat(schema.Enum[first:], schema.Enum[:first]) {
			if value := decoded(&raw); value != nil && value != "" {
				all = append(all, value)
			}
		}
	case itemsOf(schema) != nil:
		for _, item := range c.choices(append(slices.Clone(at), step{schema: itemsOf(schema)}), nil) {
			if !slices.Contains(list, item) {
				all = append(all, append(slices.Clone(list), item))
			}
		}
	case schema.Type == "object":
		for _, item := range c.choices(append(slices.Clone(at), step{schema: entriesOf(schema)}), nil) {
			entries := map[string]any{"daytwo": item}
			given, _ := current.(map[string]any)
			maps.Copy(entries, given)
			all = append(all, entries)
		}
	case schema.Type == "boolean":
		all = []any{true, false}
	case schema.Type == "integer" || schema.Type == "number" ||
		schema.XIntOrString && !isQuantity(schema) && reflect.TypeOf(current) != reflect.TypeOf(""):
		all = c.numbers(at.lastName(), schema, current)
	default:
		all = c.texts(at, current)
	}
	return slices.DeleteFunc(all, func(value any) bool { return reflect.DeepEqual(value, current) })
}

// entriesOf is the schema of a map's values.
func entriesOf(schema *apiextensionsv1.JSONSchemaProps) *apiextensionsv1.JSONSchemaProps {
	if extra := schema.AdditionalProperties; extra != nil && extra.Schema != nil {
		return extra.Schema
	}
	return &apiextensionsv1.JSONSchemaProps{Type: "string"}
}

func isQuantity(schema *apiextensionsv1.JSONSchemaProps) bool {
	return strings.Contains(schema.Pattern, "KMGTPE")
}

// countsPods matches the names of numbers that must stay small, since each pod costs time.
var countsPods = regexp.MustCompile(`(?i)replica|size$|instances|members|nodes|shards|count|available|surge|partition`)

func (c chooser) numbers(name string, schema *apiextensionsv1.JSONSchemaProps, current any) (values []any) {
	low, high := math.Inf(-1), math.Inf(1)
	if schema.Minimum != nil {
		low = math.Ceil(*schema.Minimum + map[bool]float64{true: 1e-9}[schema.ExclusiveMinimum])
	}
	if schema.Maximum != nil {
		high = math.Floor(*schema.Maximum - map[bool]float64{true: 1e-9}[schema.ExclusiveMaximum])
	}
	unit, start := 1.0, float64(46+c.upTo(40))
	if schema.MultipleOf != nil {
		unit = math.Ceil(*schema.MultipleOf)
	}
	switch number, err := strconv.ParseFloat(fmt.Sprint(current), 64); {
	case err == nil:
		start = number
	case countsPods.MatchString(name):
		start = 1
	case strings.HasSuffix(strings.ToLower(name), "nodeport"):
		return nil // two instances cannot have the same node port
	case strings.HasSuffix(strings.ToLower(name), "port"):
		start += 7700
	}
	for _, steps := range []float64{1, 2, -1} {
		number := min(max(math.Floor(start/unit+steps)*unit, math.Ceil(low/unit)*unit), math.Floor(high/unit)*unit)
		if value := any(int64(number)); !slices.Contains(values, value) && (number > 0 || high < 2) {
			values = append(values, value)
		}
	}
	return values
}

// hints are valid values for the field names that Kubernetes and most operators use. The first hint that matches a path wins.
var hints = []struct {
	name   *regexp.Regexp
	values []string
}{
	{regexp.MustCompile(`(?i)selector$|nodeName$|(cluster|balancer)IPs?$`), nil}, // these fields must refer to something that exists
	{regexp.MustCompile(`(?i)pullPolicy$`), []string{"Never", "Always"}},
	{regexp.MustCompile(`(?i)service\w*\.?type$`), []string{"NodePort", "LoadBalancer"}},
	{regexp.MustCompile(`(?i)trafficPolicy$`), []string{"Local"}},
	{regexp.MustCompile(`(?i)sessionAffinity$`), []string{"ClientIP"}},
	{regexp.MustCompile(`(?i)ipFamilyPolicy$`), []string{"PreferDualStack"}},
	{regexp.MustCompile(`(?i)ipFamilies$`), []string{"IPv4"}},
	{regexp.MustCompile(`(?i)dnsPolicy$`), []string{"Default"}},
	{regexp.MustCompile(`(?i)podManagementPolicy$`), []string{"Parallel", "OrderedReady"}},
	{regexp.MustCompile(`(?i)accessModes?$`), []string{"ReadWriteMany"}},
	{regexp.MustCompile(`(?i)protocol$`), []string{"UDP", "https"}},
	{regexp.MustCompile(`(?i)priorityClass(Name)?$`), []string{"system-cluster-critical"}},
	{regexp.MustCompile(`(?i)image$`), []string{"registry.example/daytwo:7.7.7"}},
	{regexp.MustCompile(`(?i)(version|tag)$`), []string{"7.7.7", "v7.7.7"}},
	{
		regexp.MustCompile(`(?i)(timeout|interval|period|duration|ttl|deadline|delay|retention|age|before|after|time|wait|window|expiry)$`),
		[]string{"47s", "47m", "47h"},
	},
	{regexp.MustCompile(`(?i)cpu$`), []string{"770m"}},
	{regexp.MustCompile(`(?i)(size|storage|memory|capacity|limit)$`), []string{"77Gi"}},
	{regexp.MustCompile(`(?i)(url|uri|endpoint|address)s?$`), []string{"https://daytwo.example", "daytwo.example:7777"}},
	{regexp.MustCompile(`(?i)(ranges|cidrs?)$`), []string{"192.0.2.0/24"}},
	{regexp.MustCompile(`(IPs?|\.ips?|(?i:nameservers))$`), []string{"192.0.2.7"}},
	{regexp.MustCompile(`(?i)(path|dir|directory)$`), []string{"/daytwo"}},
	{regexp.MustCompile(`(?i)(schedule|cron)$`), []string{"7 7 * * *"}},
	{regexp.MustCompile(`(?i)level$`), []string{"debug", "DEBUG"}},
	{regexp.MustCompile(`(?i)(args|flags|arguments)$`), []string{"--daytwo"}},
	{regexp.MustCompile(`(?i)conf(ig|iguration)?$`), []string{"daytwo = 7", "daytwo: 7", "daytwo"}},
}

var lastNumber = regexp.MustCompile(`^(.*\D)?(\d{1,6})(\D*)$`)

func incrementLastNumber(text string) string {
	parts := lastNumber.FindStringSubmatch(text)
	number, _ := strconv.Atoi(parts[2]) // it has six digits at most
	return parts[1] + strconv.Itoa(number+1) + parts[3]
}

func (c chooser) texts(at path, current any) (values []any) {
	schema := at[len(at)-1].schema
	// Incrementing the last number keeps a version, a quantity or a duration valid.
	if text, _ := current.(string); lastNumber.MatchString(text) {
		values = append(values, incrementLastNumber(text))
	}
	word := "daytwo"
	if c.random != nil {
		word += strconv.Itoa(c.upTo(100))
	}
	texts := []string{word, "7", "47s"} // the last two are for a pattern that rejects a word
	if schema.Pattern == "" {
		texts = texts[:1]
	}
	for _, hint := range slices.Backward(hints) {
		if hint.name.MatchString(strings.TrimSuffix(at.String(), "[0]")) {
			texts = hint.values
		}
	}
	isSize := isQuantity(schema) && !strings.HasSuffix(at.lastName(), "cpu")
	if byFormat := cmp.Or(formats[schema.Format], map[bool]string{true: "77Gi"}[isSize]); byFormat != "" {
		texts = []string{byFormat}
	}
	for _, text := range texts {
		values = append(values, text)
	}
	return values
}

var formats = map[string]string{
	"date-time": "2077-07-07T07:07:07Z",
	"date":      "2077-07-07",
	"duration":  "47s",
	"byte":      "ZGF5dHdv",
	"uri":       "https://daytwo.example",
}
