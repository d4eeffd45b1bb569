package config

import (
	"testing"

	"github.com/stretchr/testify/assert"
	v1 "k8s.io/api/core/v1"
)

func TestConfigsAsDistributionsWriteThem(t *testing.T) {
	for name, c := range map[string]struct {
		text string
		want func(*Config)
	}{
		"OpenShift": {
			"[Global]\nDisableSecurityGroupIngress = false\nClusterServiceLoadBalancerHealthProbeMode = Shared\n" +
				"ClusterServiceSharedLoadBalancerHealthProbePort = 0\nNLBSecurityGroupMode = Managed\n",
			func(c *Config) { c.SharedHealthProbe, c.NLBSecurityGroupMode = true, NLBGroupsManaged },
		},
		"OpenShift with endpoints": {
			"\n[ServiceOverride \"0\"]\n\tService = ec2\n\tRegion = us-east-1\n\tURL = ec2.local\n\tSigningRegion = us-east-1\n" +
				"\n[ServiceOverride \"1\"]\n\tService = s3\n\tRegion = us-east-1\n\tURL = s3.local\n\tSigningRegion = us-east-1\n",
			func(c *Config) {
				c.ServiceOverrides = []ServiceOverride{{Service: ServiceEC2, Region: "us-east-1", URL: "https://ec2.local", SigningRegion: "us-east-1"}}
				c.Ignored = []string{`cloud.conf, line 8: override for "s3", a service that is never called`}
			},
		},
		"kops with IPv6": {
			"[global]\nNodeIPFamilies = ipv6\nNodeIPFamilies = ipv4\n",
			func(c *Config) { c.NodeIPFamilies = []v1.IPFamily{v1.IPv6Protocol, v1.IPv4Protocol} },
		},
		"Gardener": {
			"[Global]\nVPC=\"vpc-1\"\nSubnetID=\"subnet-1\"\nDisableSecurityGroupIngress=true\n" +
				"KubernetesClusterTag=\"shoot--a--b\"\nKubernetesClusterID=\"shoot--a--b\"\nZone=\"eu-west-1a\"",
			func(c *Config) {
				c.VPC, c.SubnetID, c.DisableSecurityGroupIngress = "vpc-1", "subnet-1", true
				c.KubernetesClusterTag, c.KubernetesClusterID, c.Zone, c.Region = "shoot--a--b", "shoot--a--b", "eu-west-1a", "eu-west-1"
			},
		},
		"Kubermatic": {
			"[global]\nRouteTableID=\"\"\nRoleARN=\"\"\nkubernetesclustertag=\nElbSecurityGroup=\"\"\ndisablestrictzonecheck=true\n",
			func(c *Config) { c.Ignored = []string{"cloud.conf, line 6: unknown key disablestrictzonecheck"} },
		},
		"a zero after a port": {
			"[Global]\nClusterServiceSharedLoadBalancerHealthProbePort = 9\nClusterServiceSharedLoadBalancerHealthProbePort = 0x0\n",
			func(*Config) {},
		},
	} {
		want := Default()
		c.want(&want)
		assert.Equal(t, want, mustParse(t, c.text), name)
	}
}

func TestKeyWithoutEffectIsNoted(t *testing.T) {
	for text, note := range map[string]string{
		"SourceARN = arn:aws:eks:us-east-1:123456789012:cluster/a": "line 2: SourceARN has no effect, because RoleARN is not set",
		"ClusterServiceSharedLoadBalancerHealthProbePort = 10999":  "ProbePort has no effect",
		"ClusterServiceSharedLoadBalancerHealthProbePath = /ready": "ProbePath has no effect",
		"Zone = eu-west-1a\n" + overrideText("a", "EC2"):           "line 3: override for EC2 in us-east-1, while the cluster is in eu-west-1",
	} {
		if ignored := mustParse(t, "[Global]\n"+text).Ignored; assert.Len(t, ignored, 1, text) {
			assert.Contains(t, ignored[0], note)
		}
	}
	for _, text := range []string{
		"Region = eu-west-1\nZone = eu-west-1a",
		"ClusterServiceSharedLoadBalancerHealthProbePort = 10256",
		"Region = eu-west-1\n" + overrideText("a", "ec2imds"),
	} {
		assert.Empty(t, mustParse(t, "[Global]\n"+text).Ignored, text)
	}
}
