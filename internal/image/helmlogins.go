package image

import (
	"cmp"
	"context"
	"os"

	"github.com/google/go-containerregistry/pkg/authn"
	"helm.sh/helm/v4/pkg/helmpath"
	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/credentials"
)

// helmLogins has the logins of `helm registry login`, because a chart's image often lies in the chart's registry.
type helmLogins struct{}

func (helmLogins) Resolve(target authn.Resource) (authn.Authenticator, error) {
	file := cmp.Or(os.Getenv("HELM_REGISTRY_CONFIG"), helmpath.ConfigPath("registry/config.json"))
	if _, err := os.Stat(file); err != nil {
		return authn.Anonymous, nil
	}
	store, err := credentials.NewStore(file, credentials.StoreOptions{})
	if err != nil {
		return nil, err
	}
	login, err := credentials.Credential(store)(context.Background(), target.RegistryStr())
	if err != nil || login == auth.EmptyCredential {
		return authn.Anonymous, err
	}
	return authn.FromConfig(authn.AuthConfig{Username: login.Username, Password: login.Password, IdentityToken: login.RefreshToken}), nil
}
