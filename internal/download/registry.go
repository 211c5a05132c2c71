package download

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
	"helm.sh/helm/v4/pkg/registry"
	"oras.land/oras-go/v2/errdef"
	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/errcode"
)

// fromRegistry pulls oci://HOST/CHART, with :VERSION, @DIGEST or neither. With neither, it takes the newest version
// within a range, which may be "".
func fromRegistry(ctx context.Context, address *url.URL, versions string) ([]byte, error) {
	client, err := connect(ctx, address.Host)
	if err != nil {
		return nil, err
	}
	_, pinned, err := client.ValidateReference(address.String(), versions, new(*address))
	if err != nil {
		return nil, explain(address.Host, err)
	}
	pulled, err := client.Pull(pinned.Host + "/" + strings.TrimPrefix(pinned.Path, "/"))
	if err != nil {
		return nil, explain(address.Host, err)
	}
	return pulled.Chart.Data, nil
}

// connect allows plain HTTP for the same hosts as an image's download does.
func connect(ctx context.Context, host string) (*registry.Client, error) {
	limited := limitedTransport{ctx, largestFile}
	options := []registry.ClientOption{
		registry.ClientOptHTTPClient(&http.Client{Transport: limited}),
		registry.ClientOptCredentialsFile(os.Getenv("HELM_REGISTRY_CONFIG")), // "" stands for Helm's default
		registry.ClientOptEnableCache(true),
	}
	server, err := name.NewRegistry(host)
	if err != nil {
		return nil, err
	}
	if server.Scheme() == "http" {
		challenge, err := transport.Ping(ctx, server, limited)
		if err != nil {
			return nil, err
		}
		if challenge.Insecure {
			options = append(options, registry.ClientOptPlainHTTP())
		}
	}
	return registry.NewClient(options...)
}

func explain(host string, err error) error {
	status := 0
	if answer, isAnswer := errors.AsType[*errcode.ErrorResponse](err); isAnswer {
		status = answer.StatusCode
	}
	switch {
	case errors.Is(err, errdef.ErrNotFound) || status == http.StatusNotFound:
		return fmt.Errorf("the registry has no such chart or version: %w", err)
	case errors.Is(err, auth.ErrBasicCredentialNotFound) || status == http.StatusUnauthorized || status == http.StatusForbidden:
		return fmt.Errorf("the registry refused the login, or has no such chart; run helm registry login %s: %w", host, err)
	case strings.Contains(err.Error(), "unable to locate any tags"):
		return errors.New("no tag of the chart is a plain version such as 1.2.3; add :TAG to the address")
	default:
		return explainCut(err)
	}
}
