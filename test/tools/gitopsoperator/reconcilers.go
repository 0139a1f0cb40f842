package main

import (
	"fmt"
	"os"
	"strings"

	argov1alpha1 "github.com/argoproj-labs/argocd-operator/api/v1alpha1"
	argov1beta1 "github.com/argoproj-labs/argocd-operator/api/v1beta1"
	"github.com/argoproj-labs/argocd-operator/controllers/argocd"
	"github.com/argoproj-labs/argocd-operator/controllers/argoutil"
	"github.com/argoproj-labs/argocd-operator/controllers/notificationsconfiguration"
	"github.com/argoproj-labs/argocd-operator/pkg/clientwrapper"
	openshiftappsv1 "github.com/openshift/api/apps/v1"
	configv1 "github.com/openshift/api/config/v1"
	consolev1 "github.com/openshift/api/console/v1"
	oauthv1 "github.com/openshift/api/oauth/v1"
	routev1 "github.com/openshift/api/route/v1"
	templatev1 "github.com/openshift/api/template/v1"
	monitoringv1 "github.com/prometheus-operator/prometheus-operator/pkg/apis/monitoring/v1"
	gitopsv1alpha1 "github.com/redhat-developer/gitops-operator/api/v1alpha1"
	"github.com/redhat-developer/gitops-operator/common"
	"github.com/redhat-developer/gitops-operator/controllers"
	"github.com/redhat-developer/gitops-operator/controllers/argocd/openshift"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func newScheme() (*runtime.Scheme, error) {
	scheme := runtime.NewScheme()
	kinds := runtime.NewSchemeBuilder(
		clientgoscheme.AddToScheme, apiextensionsv1.AddToScheme, monitoringv1.AddToScheme,
		gitopsv1alpha1.AddToScheme, argov1alpha1.AddToScheme, argov1beta1.AddToScheme,
		configv1.Install, consolev1.Install, oauthv1.Install, openshiftappsv1.Install, routev1.Install, templatev1.Install,
	)
	return scheme, kinds.AddToScheme(scheme)
}

type reconciler interface {
	SetupWithManager(ctrl.Manager) error
}

func isTrue(variable string) bool { return strings.EqualFold(os.Getenv(variable), "true") }

func addReconcilers(mgr ctrl.Manager, community bool) error {
	scheme := mgr.GetScheme()
	live, err := client.New(mgr.GetConfig(), client.Options{Scheme: scheme})
	if err != nil {
		return err
	}
	clientset, err := kubernetes.NewForConfig(mgr.GetConfig())
	if err != nil {
		return err
	}
	// The cache has no data for Secrets and ConfigMaps that are not the operator's. This reads those live.
	c := clientwrapper.NewClientWrapper(mgr.GetClient(), live)

	var reconcilers []reconciler
	if !community {
		argocd.Register(openshift.ReconcilerHook, openshift.BuilderHook)
		reconcilers = []reconciler{
			&controllers.ReconcileGitopsService{Client: c, Scheme: scheme, DisableDefaultInstall: isTrue(common.DisableDefaultInstallEnvVar)},
			&controllers.ReconcileArgoCDRoute{Client: c, Scheme: scheme},
			&controllers.ArgoCDMetricsReconciler{Client: c, Scheme: scheme},
		}
	}
	reconcilers = append(reconcilers,
		&argocd.ReconcileArgoCD{
			Client: c, Scheme: scheme, K8sClient: clientset,
			LocalUsers:        &argocd.LocalUsersInfo{TokenRenewalTimers: map[string]*argocd.TokenRenewalTimer{}},
			FipsConfigChecker: argoutil.NewLinuxFipsConfigChecker(),
		},
		&notificationsconfiguration.NotificationsConfigurationReconciler{Client: c, Scheme: scheme},
	)
	for _, r := range reconcilers {
		if err := r.SetupWithManager(mgr); err != nil {
			return fmt.Errorf("setting up %T: %w", r, err)
		}
	}
	return nil
}
