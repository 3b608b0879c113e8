package corroborate

import (
	"net/url"
	"slices"
	"strings"
)

// Lists of words, with a space on each side of each.
const (
	// Sites where anyone can publish: each page is a source of its own.
	platforms = " medium.com dev.to reddit.com redd.it news.ycombinator.com lobste.rs stackoverflow.com stackexchange.com superuser.com" +
		" serverfault.com askubuntu.com mathoverflow.net quora.com x.com twitter.com facebook.com instagram.com linkedin.com youtube.com" +
		" youtu.be tiktok.com threads.net bsky.app mastodon.social archive.org archive.ph archive.is archive.today docs.google.com" +
		" drive.google.com sites.google.com groups.google.com notion.so gist.github.com pastebin.com imgur.com flickr.com slideshare.net" +
		" scribd.com researchgate.net academia.edu bit.ly tinyurl.com t.co goo.gl doi.org arxiv.org openreview.net semanticscholar.org" +
		" biorxiv.org medrxiv.org ssrn.com jstor.org ncbi.nlm.nih.gov europepmc.org zenodo.org figshare.com osf.io discord.com t.me "

	// Domains that let subdomains to strangers: each subdomain is a source of its own.
	landlords = " github.io gitlab.io ngrok.io readthedocs.io gitbook.io ghost.io webflow.io statuspage.io sourceforge.io gitee.io itch.io" +
		" bubbleapps.io nip.io sslip.io pages.dev workers.dev fly.dev hashnode.dev vercel.app netlify.app web.app replit.app ngrok-free.app" +
		" framer.app streamlit.app azurewebsites.net azurestaticapps.net cloudfront.net atlassian.net neocities.org eu.org dyndns.org" +
		" duckdns.org herokuapp.com blogspot.com wordpress.com substack.com tumblr.com wixsite.com weebly.com squarespace.com" +
		" firebaseapp.com appspot.com amazonaws.com onrender.com trycloudflare.com godaddysites.com myshopify.com zendesk.com" +
		" freshdesk.com sharepoint.com livejournal.com typepad.com repl.co carrd.co huggingface.co glitch.me surge.sh notion.site" +
		" codeberg.page hf.space "

	// Country endings with names right under them, and second levels such as co.uk's.
	flatEndings  = " de fr nl ch io ai me co tv fm ly gg sh cc ws to so im is ms sc vc la gl am be at dk fi se ie eu lu li lt lv ee cl ag bz gs tk "
	secondLevels = " co com org net gov edu ac or ne go gob gv mil ltd plc sch nhs gouv asso "

	// First path segments that are a forge's own pages, not an account.
	githubPages = " about account apps codespaces collections contact copilot customer-stories dashboard enterprise enterprises events explore" +
		" features issues join login logout marketplace new notifications organizations orgs pricing pulls readme resources search security" +
		" settings signup site solutions sponsors team topics trending users advisories "
	gitlabPages    = " - admin api dashboard explore groups help pricing projects search users "
	bitbucketPages = " account api blog dashboard product repo site "
	codebergPages  = " api assets explore issues notifications org pulls repo user "

	// Where a GitLab project's path ends in the URLs that have no "/-/".
	gitlabViews = " blob tree raw issues merge_requests commit commits blame tags branches releases wikis pipelines jobs compare archive snippets uploads "
)

func listed(list, word string) bool {
	return !strings.Contains(word, " ") && strings.Contains(list, " "+word+" ")
}

// under reports whether host is in the list or below one of its entries, none of
// which has more than four labels.
func under(list, host string) bool {
	for n := 2; n <= 4; n++ {
		if listed(list, lastLabels(host, n)) {
			return true
		}
	}
	return false
}

func lastLabels(host string, n int) string {
	start := len(host)
	for ; n > 0 && start >= 0; n-- {
		start = strings.LastIndexByte(host[:start], '.')
	}
	return host[start+1:]
}

// withoutLeading drops the listed labels from the front of host, but leaves two.
func withoutLeading(list, host string) string {
	for {
		label, rest, _ := strings.Cut(host, ".")
		if !strings.Contains(rest, ".") || !listed(list, label) {
			return host
		}
		host = rest
	}
}

// origins returns the ids of whoever published the page: at least one.
func (a *address) origins() []link {
	if inner := a.archived(); inner != nil {
		a = inner
	}
	switch repository := a.repository(); {
	case repository != "":
		return []link{newLink(repoID, repository, sameRepo)}
	case under(platforms, a.host):
		return []link{newLink(postID, withoutLeading(" www m mobile amp old np ", a.host)+a.port+a.path+a.query, samePage)}
	case a.numeric || !strings.Contains(a.host, "."):
		return []link{newLink(siteID, a.host+a.port, sameSite)}
	}
	site := withoutLeading(" www m mobile amp docs blog api ", a.host)
	links := []link{newLink(siteID, site, sameSite)}
	if domain := domainOf(site); domain != "" {
		links = append(links, newLink(domainID, domain, sameDomain))
	}
	return links
}

// archived returns the page of which this is a Wayback Machine copy, or nil.
func (a *address) archived() *address {
	rest, copied := strings.CutPrefix(a.path, "/web/")
	if a.host != "web.archive.org" || !copied {
		return nil
	}
	_, original, _ := strings.Cut(rest, "/")
	if host, _, _ := strings.Cut(original, "/"); strings.Contains(host, ".") && !strings.HasSuffix(host, ":") {
		original = "http://" + original // The Wayback Machine takes an address with no scheme too.
	}
	inner, _ := parseAddress(original + a.query) // If escaping made it too long, the copy stands for itself.
	return inner
}

// domainOf returns nothing where the lists cannot tell who owns the site.
func domainOf(site string) string {
	domain := lastLabels(site, 2)
	second, ending, _ := strings.Cut(domain, ".")
	switch {
	case under(landlords, site):
		return ""
	case domain == site || len(ending) != 2:
		return domain
	case listed(secondLevels, second):
		return lastLabels(site, 3)
	case listed(flatEndings, ending):
		return domain
	}
	return ""
}

// repository returns host/owner/name or host/owner, if the page is on a forge.
func (a *address) repository() string {
	var path []string
	switch host := strings.TrimPrefix(a.host, "www."); host {
	case "github.com":
		path = a.owned(githubPages)
	case "raw.githubusercontent.com", "codeload.github.com":
		return repositoryKey("github.com", a.below(), 2)
	case "api.github.com":
		return repositoryKey("github.com", a.below("repos"), 2)
	case "api.bitbucket.org":
		return repositoryKey("bitbucket.org", a.below("2.0", "repositories"), 2)
	case "bitbucket.org":
		path = slices.Concat(a.owned(bitbucketPages), a.below("api", "2.0", "repositories"))
	case "codeberg.org":
		path = slices.Concat(a.owned(codebergPages), a.below("api", "v1", "repos"))
	case "gitlab.com":
		path = a.owned(gitlabPages)
		return repositoryKey(host, path, gitlabDepth(path))
	}
	return repositoryKey(strings.TrimPrefix(a.host, "www."), path, 2)
}

// below returns the path's segments after prefix, decoded and in lower case.
func (a *address) below(prefix ...string) []string {
	path := strings.FieldsFunc(a.path, func(r rune) bool { return r == '/' })
	for i, segment := range path {
		if decoded, err := url.PathUnescape(segment); err == nil && strings.ToValidUTF8(decoded, "") == decoded {
			segment = decoded
		}
		path[i] = strings.ToLower(segment)
	}
	if len(path) <= len(prefix) || !slices.Equal(path[:len(prefix)], prefix) {
		return nil
	}
	return path[len(prefix):]
}

// owned returns the path's segments, unless it is one of the forge's own pages.
func (a *address) owned(ownPages string) []string {
	if path := a.below(); path != nil && !listed(ownPages, path[0]) {
		return path
	}
	return nil
}

// gitlabDepth says how many segments name the project, since groups nest.
func gitlabDepth(path []string) int {
	if dash := slices.Index(path, "-"); dash >= 0 {
		return dash
	}
	for i := 2; i < len(path); i++ {
		if listed(gitlabViews, path[i]) {
			return i
		}
	}
	return len(path)
}

func repositoryKey(host string, path []string, depth int) string {
	if len(path) == 0 {
		return ""
	}
	return host + "/" + strings.TrimSuffix(strings.Join(path[:min(depth, len(path))], "/"), ".git")
}
